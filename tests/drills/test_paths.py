"""Drills of several inputs, and of the paths that exploring finds."""

import itertools
import json
import shlex
import textwrap

from drilling import KEYED, graph_project, one_node, with_one_hash_seed
from known_answers import WITH_PATHS

from drillkit import api

ASKING = """
    import operator, uuid
    from typing import Annotated, TypedDict
    from langgraph.graph import END
    from langgraph.types import Send, interrupt

    def ask(text, tools=(), **fields):
        body = {"model": "m", "messages": [{"role": "user", "content": text}]}
        if fields:
            schema = {"type": "object", "properties": fields, "required": [*fields]}
            body["response_format"] = {"type": "json_schema", "json_schema": {"schema": schema}}
        if tools:
            body["tools"] = [{"type": "function", "function": {"name": x}} for x in tools]
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        request = urllib.request.Request(url, json.dumps(body).encode())
        said = json.load(urllib.request.urlopen(request))["choices"][0]["message"]
        if tools:
            return [each["function"]["name"] for each in said.get("tool_calls") or ()]
        return json.loads(said["content"]) if fields else said["content"]

    class State(TypedDict, total=False):
        step: int
        sorted: dict
        verdict: str
        done: Annotated[list, operator.add]

    builder = StateGraph(State)
"""
DESK = """
    LIMIT = 5000

    def sort(state):
        route = {"enum": ["answer", "escalate", "research"]}
        return {"sorted": ask("Sort it", route=route, cents={"type": "integer"})}

    def answer(state):
        cents = state["sorted"]["cents"]
        if cents > LIMIT:
            post("/audits", {"cents": cents})  # has no key
        return {"verdict": ask(f"Is draft {state['step']} good?")}

    def after_answer(state):
        return "revise" if "REWRITE" in state["verdict"] else END

    def escalate(state):
        if interrupt("Escalate?")["agreed"]:
            return {"done": [post("/pages", {}, "page")]}
        return {"done": [post("/apologies", {}, "apology")]}

    def plan(state):
        topics = ask("Plan", topics={"items": {"type": "string"}})["topics"]
        return [Send("look", each) for each in topics]

    builder.add_sequence([sort]).add_node(answer).add_node(escalate)
    builder.add_node("revise", lambda state: {"step": state["step"] + 1})
    builder.add_node("research", lambda state: {}).add_node("look", lambda topic: {"done": [topic]})
    builder.add_node("never", lambda state: {})
    builder.add_edge(START, "sort").add_edge("revise", "answer")
    ends = ["answer", "escalate", "research", "never"]
    builder.add_conditional_edges("sort", lambda state: state["sorted"]["route"], ends)
    builder.add_conditional_edges("answer", after_answer, ["revise", END])
    graph = builder.add_conditional_edges("research", plan, ["look"])
"""
TOOLS = """
    def act(state):
        for name in ask("Act", tools=["wire", "note", "fetch"]):
            if name == "wire":
                raise ValueError("no such account")
            if name == "fetch" and "FAR" in os.environ:
                urllib.request.urlopen(os.environ["FAR"])
            post(f"/{name}", {}, name)
        return {"step": 1}

    graph = builder.add_node(act).add_edge(START, "act")
"""
QUICK = ("--no-audit", "--kills")


def case(name, folder):
    return with_one_hash_seed(WITH_PATHS[name].folder, folder)


def test_exploring_reaches_every_branch_and_its_finding_replays(project, drill, trial):
    approvals = {"answer": {"agreed": True}}
    graph_project(
        project, ASKING + DESK, {"approvals": approvals, "durability": "sync"}, explore=True
    )
    done = drill("--no-audit")
    results = api.load(done.out)

    (finding,) = results.findings
    assert (finding.kind, finding.nodes) == ("duplicate-effect", ("answer",))
    assert results.reach.nodes.missed == ("never",)
    assert results.reach.edges.missed == ("sort → never",)
    runs = [done.history(name) for name in results.baselines]
    effects = {each["path"] for run in runs for each in run["attempts"] if each["path"]}
    assert effects == {"/audits", "/pages", "/apologies"}
    assert any(task["name"] == "look[1]" for run in runs for task in run["lives"][0]["tasks"])
    # Each later path passes the start and the first node too, and is not killed there again.
    assert (
        sum(name.startswith("start:run ") or name == "start:run" for name in results.point_names)
        == 1
    )
    assert results.points_covered == results.points

    words = shlex.split(finding.replay)
    given = {flag: [y for x, y in itertools.pairwise(words) if x == flag] for flag in words}
    again = trial(*given["--kill"], steer=tuple(given["--steer"]))
    assert [each["id"] for each in again.results["findings"]] == [finding.id]


def test_a_made_up_answer_that_crashes_is_no_finding_and_is_named(project, drill):
    graph_project(project, ASKING + TOOLS, explore=True)
    done = drill(*QUICK, 3)

    assert done.status == 0
    assert "fails with no kill: a call of wire" in done.output
    assert "They ended with: ValueError: no such account" in done.output
    assert done.results["reach"]["tools"]["reached"] == ["fetch", "note"]


def test_a_host_that_only_an_explored_path_calls_is_a_doubt(project, drill):
    graph_project(project, ASKING + TOOLS, {"env": {"FAR": "http://far.test"}}, explore=True)
    done = drill(*QUICK, 1)

    assert (done.status, done.codes()) == (3, {"refused"})


def test_a_run_that_fails_whatever_the_model_says_is_not_explained_away(project, drill):
    broken = TOOLS.replace("post(f", "1 / 0 and post(f").replace('return {"step": 1}', "return {}")
    broken += """
    builder.add_node("after", lambda state: 1 / 0).add_edge("act", "after")
    """
    graph_project(project, ASKING + broken, explore=True)

    assert drill(*QUICK, 1).codes() == {"baseline-failed"}


def test_a_host_that_an_explored_path_calls_only_after_a_swap_is_a_doubt(project, drill):
    program = textwrap.dedent(ASKING[ASKING.index("    def ask") : ASKING.index("    class")])
    program += textwrap.dedent("""
        for name in ask("Act", tools=["note", "fetch"]):
            if name == "fetch" and "NEW" in os.environ:
                urllib.request.urlopen("http://far.test")
            post(f"/{name}", {}, name)
    """)
    one_node(project, explore=True, swap={"env": {"NEW": "1"}})
    source = (project / "pipeline.py").read_text().partition("def work")[0]
    plain = "".join(x for x in source.splitlines(True) if "langgraph" not in x)
    (project / "pipeline.py").write_text(plain + program)
    done = drill(*QUICK, 3)  # one for each path

    assert (done.status, done.codes()) == (3, {"refused"})
    assert "fails on the new side alone, and had no swap" in done.output


def test_forks_are_held_against_a_new_process_even_if_the_first_input_fails(project, drill):
    inputs = {"broken": {"args": 0}, "whole": {"args": 1}}
    one_node(project, KEYED.replace("5", "1 // int(sys.argv[1])"), inputs=inputs)
    done = drill(*QUICK, 1)

    assert [done.history(f"baseline-{x}-path-2")["warm"] for x in (1, 2)] == [False, True]


def test_the_tenth_of_twelve_tools_is_drilled(project, drill):
    done = drill(*QUICK, 16, "--fail-fast", of=case("helpdesk-tools-a", project))
    results = api.load(done.out)

    assert WITH_PATHS["helpdesk-tools-a"].is_right(results)
    assert (results.reach.tools.missed, len(results.paths)) == ((), 3)


def test_only_the_input_that_reaches_a_fault_is_named(project, drill):
    done = drill("--no-audit", of=case("regional-tax-a", project))
    results = api.load(done.out)

    assert WITH_PATHS["regional-tax-a"].is_right(results)
    assert [each.inputs for each in results.findings] == [("italy",)]
    assert results.findings[0].replay.endswith("--input italy")
    assert results.reach.nodes.missed == ()
    in_britain = sum(each.path == "britain" for each in results.trials)
    assert in_britain > 10
    assert f"britain: {in_britain} trials" in (done.out / "report.html").read_text()


def test_a_small_sample_has_a_kill_on_every_input(project, drill):
    done = drill(*QUICK, 3, of=case("regional-tax-b", project))

    assert done.status == 0
    assert [each["path"] for each in done.results["trials"]] == ["america", "britain", "italy"]


def test_one_cause_on_several_inputs_is_one_finding_and_a_broken_input_hides_none(project, drill):
    program = """
        def charge(state):
            return {"charge": post("/charges", {"cents": 100 // state["parts"]})}
        graph = StateGraph(dict).add_node(charge).add_edge(START, "charge")
    """
    graph_project(project, program, inputs="inputs.jsonl")
    lines = [{"name": "whole", "input": {"parts": 1}}, *({"input": {"parts": x}} for x in (0, 4))]
    (project / "inputs.jsonl").write_text("".join(json.dumps(each) + "\n" for each in lines))
    done = drill(*QUICK, 4)

    assert [each["inputs"] for each in done.results["findings"]] == [["whole", "line-3"]]
    (doubt,) = done.results["doubts"]
    assert doubt["message"].startswith("[line-2] With no kill, the target exited")
    assert not doubt["stopped_the_drill"]


def test_a_swap_that_is_safe_on_one_input_only_is_not_safe(project, drill):
    preamble = 'CENTS = int(sys.argv[1]) ** (2 if "NEW" in os.environ else 1)'
    one_node(
        project,
        KEYED.replace("5", "CENTS"),
        preamble=preamble,
        inputs={"small": {"args": 1}, "large": {"args": 9}},
        swap={"env": {"NEW": "1"}},
        faults=["sigterm"],
    )
    results = api.load(drill(*QUICK, 8).out)

    assert {(each.blame, each.inputs) for each in results.findings} == {("swap", ("large",))}
    assert {each.name: each.grade for each in results.swap.boundaries}["work"] == "restart"
    assert {each.path for each in results.trials if each.fault} == {"small", "large"}
    assert not results.doubts
