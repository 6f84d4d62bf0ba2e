"""Each folder under scenarios/ fails for its stated reason, and its repaired twin passes.

The demo drills refunds, test_guard_pairs.py the swaps, and test_plugins.py the plugin.
test_delivery_faults.py has those of AWS, and of requests that land late, twice or in part.
"""

import shutil

import pytest
from drilling import (
    EXAMPLES,
    HAVE_ENVIRONMENTS,
    SWEEP,
    lacking,
    python_with,
    require_temporal,
    with_one_hash_seed,
)

FINDINGS = {
    "approvals": [("duplicate-effect", "before-interrupt")],
    "checks": [("check-failed", "own-check")],
    "graph": [("changed-effect", "store-rewritten")],
    "hosts": [("duplicate-effect", "no-key")],
    "own-image": [("changed-effect", "file-rewritten")],
    "postgres": [("duplicate-effect", "row-rewritten"), ("changed-effect", "row-rewritten")],
    "container": [("lost-effect", "skipped")],
    "server": [("resume-crashed", "job-lost")],
    "sqlite": [("duplicate-effect", "row-rewritten")],
    "tools": [("duplicate-effect", "tool-in-flight")],
    "agent-framework": [("outcome-diverged", "ran-nothing")],
    "autogen": [("lost-effect", "ran-nothing")],
    "crewai": [("outcome-diverged", "ran-again")],
    "dbos": [("duplicate-effect", "key-changed")],
    "openai-agents": [("lost-effect", "ran-again")],
    "pydantic-ai": [("duplicate-effect", "asked-again")],
    "google-adk": [("duplicate-effect", "input-again")],
    "marks": [("lost-effect", "skipped")],
    "node": [("duplicate-effect", "key-changed")],
    "temporal": [("lost-effect", "not-retried")],
    "temporal-swap": [("resume-hung", "nondeterministic")],
    "fault-lost-reply": [("duplicate-effect", "lost-reply")],
    "fault-new-host": [("resume-crashed", "new-host")],
    "fault-postgres-restart": [("lost-effect", "postgres-restart")],
    "fault-random": [("changed-effect", "not-repeatable")],
    "fault-sigterm": [("duplicate-effect", "sigterm")],
    "fault-twins": [("duplicate-effect", "twins")],
    "fault-zombie": [("duplicate-effect", "zombie")],
}
# These import for seconds, or have further findings, of which `--fail-fast` may meet any first.
SHOWS_AT = {
    "agent-framework": "exit:run",
    "autogen": "returned:charge",
    "crewai": "before:ship",
    "dbos": "returned:charge",
    "google-adk": "applied:refund:shop:POST:/refunds",
    "marks": "before:charge",
    "openai-agents": "before:refund",
    "pydantic-ai": "applied:refund:shop:POST:/refunds",
}
HAS_SEVERAL = {"autogen", "marks", "openai-agents", "pydantic-ai", "google-adk"}
COSTLY = {"crewai", "own-image", "temporal-swap"}  # Each further kill takes seconds.
IN_DOCKER = {"node", "fault-postgres-restart", "fault-sigterm", "fault-zombie"}
IN_DOCKER |= {"hosts", "own-image", "postgres", "container", "server"}


@pytest.mark.quick
def test_no_example_is_left_out():
    folders = {each.name for each in EXAMPLES.iterdir() if each.is_dir()}
    assert {name for name in folders if not name.startswith("swap-")} == {
        *FINDINGS,
        "refunds",
        "plugin",
        *("mcp", "mcp-server", "fault-child", "chroma", "pgvector"),  # test_mcp_and_vectors.py
        "compose",  # in test_compose.py
        *("s3", "sqs", "fault-late-commit", "fault-partial-batch", "fault-redelivery"),
        *("redis", "celery", "rq", "arq"),  # in test_queues.py
    }


@pytest.fixture
def folder(example, request, project):
    if example in IN_DOCKER:
        request.getfixturevalue("images")
    if example == "node" and not shutil.which("node"):
        lacking("no Node.js")
    if example.startswith("temporal"):
        require_temporal()
    if example in HAVE_ENVIRONMENTS:  # It finds its Python from where it lies.
        python_with(example)
        return EXAMPLES / example
    return with_one_hash_seed(EXAMPLES / example, project)


@pytest.fixture
def drill_twin(example, folder, drill):
    def drill_twin(twin, *options):
        before = sorted(folder.rglob("*"))
        runtime = "docker" if example in IN_DOCKER else "process"
        done = drill("--runtime", runtime, "--no-audit", *options, of=folder / f"{twin}.yaml")
        if example.startswith("fault-"):
            plain = {each["verdict"] for each in done.results["trials"] if not each["fault"]}
            assert plain == {"pass"}
        assert ("at the wire only" in done.output) == (example == "node")
        assert done.results["baseline_effects"] > 0
        assert not done.results["doubts"]
        assert sorted(folder.rglob("*")) == before
        return done

    return drill_twin


@pytest.mark.parametrize("example", [x for x in FINDINGS if x not in SHOWS_AT])
def test_a_faulty_example_fails(example, drill_twin):
    # The swaps of one come only after all its kills, and the other has further findings.
    options = {"temporal-swap": ["--fail-fast", "--kills", 2], "node": ["--kills", 1]}
    done = drill_twin("faulty", *options.get(example, ["--fail-fast"]))
    assert (done.status, done.found()) == (1, FINDINGS[example])


@pytest.mark.parametrize("example", SHOWS_AT)
def test_a_faulty_example_fails_at_its_point(example, folder, drill_twin, trial):
    before = sorted(folder.rglob("*"))
    done = drill_twin("faulty") if SWEEP else trial(SHOWS_AT[example], of=folder / "faulty.yaml")
    found = [x for x in done.found() if x in FINDINGS[example] or example not in HAS_SEVERAL]
    assert (done.status, done.codes(), found) == (1, set(), FINDINGS[example])
    assert done.results["baseline_effects"] > 0
    assert sorted(folder.rglob("*")) == before


@pytest.mark.parametrize("example", FINDINGS)
def test_a_repaired_example_passes(example, drill_twin):
    kills = 2 if example in COSTLY else 4  # A sample favours the points beside an effect.
    done = drill_twin("repaired", *["--kills", kills] * (not SWEEP))
    assert (done.status, done.found()) == (0, [])
