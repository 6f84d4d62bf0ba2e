"""Whole drills of a swap between models."""

import json
import shlex

import pytest
from chains import causes, chain, grades, script
from drilling import CASES, drillkit, with_one_hash_seed

SWAP = {"from": "old", "to": "new"}
PRICING = {
    "note": 'return {"note": ask("Note the price")}',
    "invoice": """
        cents = int(ask(f"Cents for <{state['note']}>"))
        post("/invoices", {"cents": cents}, f"invoice-{cents}")
    """,
}
OLD = {"Note": "price 4000", "<price 4000>": "4000"}
NEW = {"Note": "price 40", "<price 40>": "4000", "<price 4000>": "400000"}
ROUTING = {
    "choose": 'return {"queue": ask("Which queue")}',
    "assign": 'post("/assignments", {"queue": state["queue"]}, "assign")',
}


def pricing(folder, old=OLD, new=NEW, swap=None, on_start="", **keys):
    models = {"old": script(old, **keys), "new": script(new, **keys)}
    return chain(folder, PRICING, on_start=on_start, models=models, swap=SWAP | (swap or {}))


def test_a_swap_is_mapped_explained_and_replayed(project, drill, tmp_path):
    pricing(project, swap={"owner": "billing <team>"})
    done = drill()

    assert done.status == 1
    assert grades(done) == {"note": "review", "invoice": "restart", "__end__": "safe"}
    assert causes(done) == [
        ("duplicate-effect", "redecided", "swap"),
        ("swap-drift", "mixed-state", "swap"),
    ]
    boundary = done.results["swap"]["boundaries"][1]
    ways = [boundary[way] for way in ("control", "hot", "killed", "inside")]
    assert ways == ["pass", "restart", "restart", "restart"]
    assert [boundary["departure"][side] for side in ("old", "swapped")] == ["4000", "400000"]
    titles = {trial["title"] for trial in done.results["trials"]}
    assert {
        "asked:invoice:chat then a swap",
        "before:note then a swap then returned:note",
    } <= titles
    report = (done.out / "report.html").read_text()
    for text in ("Swap map", "before invoice", "400000"):
        assert text in done.output
        assert text in report
    assert "billing &lt;team&gt;" in report

    contract = json.loads((done.out / "contract.json").read_text())
    assert (contract["format"], contract["owner"]) == (1, "billing <team>")
    assert (contract["old"]["model"], contract["new"]["model"]) == ("old", "new")
    assert contract["old"]["graph"] == contract["new"]["graph"] != ""
    assert {each["name"]: each["grade"] for each in contract["boundaries"]} == grades(done)

    for finding in done.results["findings"]:
        again = drillkit(*shlex.split(finding["replay"])[1:], out=tmp_path / "again")
        assert [each["id"] for each in again.results["findings"]] == [finding["id"]]


@pytest.mark.parametrize("case", ["ticket-routing", "quote-pricing"])
def test_what_only_a_swap_breaks_passes_without_one(case, project, drill):
    scenario = with_one_hash_seed(CASES / case, project) / "scenario.yaml"
    scenario.write_text(scenario.read_text().replace("swap: {from: old, to: new}", ""))
    done = drill()
    assert (done.status, done.results["swap"]) == (0, None)


@pytest.mark.quick
def test_a_boundary_that_is_declared_unsafe_passes_and_stays_unsafe(project, drill):
    pricing(project, swap={"unsafe": ["invoice", "invoce"]})
    done = drill()
    assert (done.status, grades(done)["invoice"]) == (0, "restart")
    assert "swap.unsafe names invoce, which is no boundary" in done.output


def test_strict_fails_what_needs_review(project, drill):
    models = {"old": script({"Which": "billing"}), "new": script({"Which": "payments"})}
    chain(project, ROUTING, models=models, swap=SWAP | {"strict": True})
    assert causes(drill("--kills", 1)) == [("swap-drift", "needs-review", "swap")]


def test_a_target_may_decline(project, drill):
    check = """
        if "note" in (graph.get_state(config).values or {}) and ask("Who are you") == "new":
            sys.exit(75)
    """
    swap = {"refusal": {"exit_status": 75}, "hot": False}
    pricing(project, OLD | {"Who": "old"}, NEW | {"Who": "new"}, swap, on_start=check)
    done = drill()
    assert (done.status, grades(done)["invoice"]) == (0, "refused")


def test_damage_from_the_kill_is_not_laid_on_the_swap(project, drill):
    nodes = ROUTING | {
        "assign": 'post("/assignments", {"queue": state["queue"]}, os.urandom(8).hex())'
    }
    models = {"old": script({"Which": "billing"}), "new": script({"Which": "payments"})}
    chain(project, nodes, models=models, swap=SWAP)
    done = drill()
    assert causes(done) == [("duplicate-effect", "key-changed", "kill")]
    assert done.results["swap"]["boundaries"][1]["control"] == "fail"


def test_a_request_with_no_rule_is_shown_and_not_answered(project, drill):
    pricing(project, new={"Note": "price 40", "<price 40>": "4000"})
    done = drill("--kills", 1)
    assert (done.status, done.codes()) == (3, {"model-unanswered"})
    assert grades(done)["invoice"] == "unknown"
    assert "Cents for <price 4000>" in done.output


def test_a_thread_that_the_new_provider_rejects(project, drill):
    nodes = {
        "plan": 'return {"plan": chat({"role": "user", "content": "Plan"})}',
        "act": """
            (call,) = state["plan"]["tool_calls"]
            result = {"role": "tool", "tool_call_id": call["id"], "content": "ok"}
            answer = chat({"role": "user", "content": "Plan"}, state["plan"], result)
            post("/x", answer["content"], "x")
        """,
    }
    rules = [{"when": "Plan", "call": {"name": "look"}}, {"say": "done"}]
    models = {"old": {"script": rules}, "new": {"script": rules, "profile": "mistral"}}
    chain(project, nodes, models=models, swap=SWAP)
    done = drill("--kills", 1)
    assert causes(done) == [("resume-crashed", "provider-refused", "swap")]
    assert grades(done)["act"] == "restart"
    # A hot swap alone does not vouch for a resume.
    unresumed = [x["name"] for x in done.results["swap"]["boundaries"] if not x["killed"]]
    terms = json.loads((done.out / "contract.json").read_text())["boundaries"]
    assert {x["grade"] for x in terms if x["name"] in unresumed} <= {"unknown", "restart"}
    assert "No kill was resumed" in done.output


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (ROUTING, []),
        (
            {"route": 'queue = ask("Which queue"); post("/assignments", {"queue": queue}, queue)'},
            [("duplicate-effect", "asked-again", "kill")],
        ),
    ],
)
def test_a_model_that_answers_otherwise_when_asked_again(nodes, expected, project, drill):
    chain(project, nodes, models={"only": script({"Which": ["billing", "sales"]}, sampling=True)})
    done = drill()
    assert (done.status, causes(done)) == (len(expected), expected)
    assert done.history("baseline-1-redrawn-1")["calls"][0]["text"] == "sales"


def test_noise_is_not_laid_on_the_swap_but_drift_is(project, drill):
    nodes = {
        "greet": 'return {"tone": ask("Which tone")}',
        "note": PRICING["note"],
        "settle": """return {"cents": ask(f"Cents for <{state['note']}>")}""",
        "invoice": 'post("/invoices", {"cents": state["cents"]}, "invoice")',
    }
    tones = {"tone": ["warm", "dry"]}
    models = {"old": script(OLD | tones, sampling=True), "new": script(NEW | tones, sampling=True)}
    chain(project, nodes, models=models, swap=SWAP)

    once = drill("--kills", 1)
    assert (once.status, once.codes()) == (3, {"noise-unclear"})

    done = drill("--kills", 1, "--repeat", 8)
    assert causes(done) == [("swap-drift", "mixed-state", "swap")]
    by_name = {each["name"]: each for each in done.results["swap"]["boundaries"]}
    assert [name for name, each in by_name.items() if each["grade"] == "restart"] == ["settle"]
    assert by_name["settle"]["swap_rate"] == {"diverged": 8, "runs": 8, "low": 0.676, "high": 1}
    assert by_name["settle"]["control_rate"]["diverged"] == 0
    assert "8/8 (68% to 100%)" in done.output


def test_with_no_model_named_the_built_in_one_answers(project, drill):
    chain(project, ROUTING)
    done = drill()
    assert done.status == 0
    assert "The built-in stand-in answered" in done.output


def test_a_model_that_is_never_asked_vouches_for_nothing(project, drill):
    chain(project, {"pay": 'post("/x", {}, "x")'}, models={"old": {}, "new": {}}, swap=SWAP)
    done = drill("--kills", 1)
    assert (done.status, done.codes()) == (3, {"model-unused"})
    contract = json.loads((done.out / "contract.json").read_text())
    assert {each["grade"] for each in contract["boundaries"]} == {"unknown"}


def test_repeat_needs_a_swap(project, drill):
    chain(project, ROUTING)
    done = drill("--repeat", 3)
    assert (done.status, done.output) == (2, "Error: --repeat needs a scenario with `swap:`\n")
