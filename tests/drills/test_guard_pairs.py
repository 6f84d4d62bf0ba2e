"""The five swaps under scenarios/: each faulty, repaired with the guard, and that repair undone."""

import json

import pytest
from drilling import EXAMPLES, SWEEP, with_one_hash_seed

FAULTS = {
    "layers": ({("resume-crashed", "provider-refused")}, "context_tokens"),
    "manifest": ({("lost-effect", "mixed-state")}, "guard.record.manifest()"),
    "coherence": ({("duplicate-effect", "mixed-state")}, "Guard(summarise=...)"),
    "retrieval": (
        {("swap-drift", "mixed-state"), ("swap-drift", "half-migrated")},
        "inspect_index",
    ),
    "contract": ({("swap-drift", "mixed-state"), ("resume-crashed", "redecided")}, "contract="),
}
STOPS = {
    "layers": {"choose_hotel": "restarted", "book_trip": "restarted"},
    "manifest": {},
    "coherence": {"set_credit": "refused", "audit": "refused"},
    "retrieval": {},
    "contract": {"invoice": "restarted"},
}
UNDOINGS = [
    ("layers", 'int(os.environ["CONTEXT_TOKENS"])', "None", ["before:choose_hotel"]),
    ("manifest", "guard.record.manifest()", '""', ["before:supervise"]),
    ("coherence", ", summarise=summarise", "", ["before:audit"]),
    ("retrieval", "guard.record.recall(", "(lambda search, _: search())(", ["before:price"]),
    (
        "retrieval",
        "inspect_index(rows,",
        "inspect_index([x for x in rows if x[0].startswith('A parcel')],",
        ["before:assess", "step:-:index.db#4"],
    ),
]
# In these, a sample of the points reaches each boundary that the test is about.
SAMPLED = {"faulty": FAULTS.keys() - {"layers"}, "repaired": {"coherence", "retrieval"}}


def points(pair, twin):
    return ["--kills", 12] if pair in SAMPLED[twin] and not SWEEP else ["--all"]


@pytest.fixture
def folder(pair, project):
    return with_one_hash_seed(EXAMPLES / f"swap-{pair}", project)


@pytest.mark.parametrize("pair", FAULTS)
def test_the_faulty_one_survives_every_kill_and_fails_its_swap(pair, folder, drill):
    done = drill("--offline", *points(pair, "faulty"), of=folder / "faulty.yaml")
    found, call = FAULTS[pair]

    assert (done.status, set(done.found()), done.codes()) == (1, found, set())
    assert {x["verdict"] for x in done.results["trials"] if not x["swap"]} == {"pass"}
    assert all(x["blame"] == "swap" and x["guard"] for x in done.results["findings"])
    assert call in done.output


@pytest.mark.parametrize("pair", FAULTS)
def test_its_twin_passes_everywhere_and_resumes_where_it_can(pair, folder, drill):
    done = drill("--offline", *points(pair, "repaired"), of=folder / "repaired.yaml")
    trials, boundaries = done.results["trials"], done.results["swap"]["boundaries"]

    assert done.status == 0
    stops = {x["name"]: "restarted" if x["restarted"] else x["grade"] for x in boundaries}
    resumed = [name for name, grade in stops.items() if grade in ("safe", "review")]
    assert {name: stops[name] for name in stops.keys() - resumed} == STOPS[pair]
    assert len(resumed) >= 3
    assert any(len(x["kills"]) == x["kills_landed"] == 2 for x in trials)
    assert any(":guard" in x["kills"][-1] and x["verdict"] == "pass" for x in trials)
    terms = json.loads((done.out / "contract.json").read_text())["boundaries"]
    assert all(x["grade"] in ("restart", "refused") for x in terms if x["name"] in STOPS[pair])


@pytest.mark.parametrize(("pair", "remedy", "without", "kills"), UNDOINGS)
def test_without_its_remedy_a_twin_fails_again(pair, remedy, without, kills, folder, trial):
    source = folder / "repaired.py"
    assert source.read_text().count(remedy) == 1
    source.write_text(source.read_text().replace(remedy, without))
    done = trial(*kills, of=folder / "repaired.yaml", swap=True, offline=True)

    assert done.status == 1
    assert {kind for kind, _ in done.found()} == {kind for kind, _ in FAULTS[pair][0]}


@pytest.mark.parametrize("pair", ["contract"])
def test_without_its_contract_the_last_twin_fails_and_so_writes_that_contract(folder, drill):
    done = drill("--offline", of=folder / "map.yaml")

    assert done.found() == [("swap-drift", "mixed-state")]
    made, kept = (json.loads((x / "contract.json").read_text()) for x in (done.out, folder))
    assert made | {"drilled": ""} == kept | {"drilled": ""}
