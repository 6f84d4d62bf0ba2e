"""`graph:` targets, their approvals and their tools."""

import json

import pytest
from drilling import graph_project, write_project

CHAIN = """
    def first(state):
        return state | {"charge": post("/charges", {"cents": 5}, "order-1")}
    def second(state):
        return state | {"label": post("/labels", {"charge": state["charge"]}, "label-1")}
    builder = StateGraph(dict).add_sequence([first, second]).add_edge(START, "first")
"""


def runs_of(done, name="baseline-1"):
    return [run for life in done.history(name)["lives"] for run in life["runs"]]


@pytest.mark.parametrize(
    ("made_as", "durability"),
    [
        ("graph = builder", None),
        ("async def graph(config): return builder.compile()", "exit"),
        (
            "from langgraph.checkpoint.memory import MemorySaver; "
            "graph = builder.compile(MemorySaver())",
            "sync",
        ),
    ],
    ids=["builder", "factory", "with its own saver"],
)
def test_a_graph_is_resumed_in_the_mode_that_is_named(made_as, durability, project, drill):
    graph_project(project, f"{CHAIN}    {made_as}", {"durability": durability})
    done = drill()

    assert done.status == 0
    assert [run["durability"] for run in runs_of(done)] == [durability or "async"]
    assert "covers the graph, and not your own code" in (done.out / "report.html").read_text()
    late = done.covered()["before:second"]
    resumed = runs_of(done, late["name"])[1]
    assert (resumed["found_checkpoint"], resumed["new_input"]) == (
        (False, True) if durability == "exit" else (True, False)
    )


def test_a_name_in_langgraph_json_with_a_package_under_src(project, drill):
    settings = {"graphs": {"shop": {"path": "./src/shop/flow.py:graph"}}, "env": ".env"}
    write_project(
        project,
        langgraph_json=json.dumps(settings),
        scenario_yaml="target: {graph: shop, config: {configurable: {tier: gold}}}",
    )
    (project / ".env").write_text("SHOP_PASS=open-sesame-123\nREGION=north\n")
    write_project(
        project / "src" / "shop",
        __init___py="",
        prices_py="CENTS = 5",
        flow_py="""
            import os
            from langgraph.graph import START, StateGraph
            from shop.prices import CENTS
            def look(state, config):
                found = [os.environ["REGION"], os.environ["SHOP_PASS"]]
                return {"seen": [CENTS, config["configurable"]["tier"], *found]}
            graph = StateGraph(dict).add_node(look).add_edge(START, "look")
        """,
    )
    done = drill("--kills", 1)

    assert done.status == 0
    seen = done.history("baseline-1")["lives"][0]["states"]["drill"]["value"]["seen"]
    assert seen[:3] == [5, "gold", "north"]
    assert seen[3].startswith("[redacted")


@pytest.mark.parametrize(
    ("graph", "status", "said"),
    [
        ("shopp", 2, "did you mean 'shop'"),
        ("pipeline.py", 2, "as in pipeline.py:builder"),
        ("absent.py:graph", 2, "absent.py"),
        ("pipeline.py:absent", 3, "Its graphs: builder"),
    ],
)
def test_a_graph_that_is_not_there(graph, status, said, project, drill):
    graph_project(project, CHAIN, {"graph": graph})
    write_project(project, langgraph_json='{"graphs": {"shop": "pipeline.py:builder"}}')
    done = drill()
    assert (done.status, said in done.output) == (status, True)


ASKING = """
    import operator
    from typing import Annotated, TypedDict
    from langgraph.types import interrupt
    class State(TypedDict):
        answers: Annotated[dict, operator.or_]
    def left(state):
        return {"answers": {"left": [interrupt("first?"), interrupt({"ask": "second?"})]}}
    def right(state):
        return {"answers": {"right": interrupt("first?")}}
    graph = StateGraph(State).add_node(left).add_node(right)
    graph.add_edge(START, "left").add_edge(START, "right")
"""


@pytest.mark.quick
def test_answers_of_any_shape_reach_their_own_questions_across_kills(project, drill):
    approvals = [
        {"node": "right", "answer": {"ok": [1, None]}},
        {"when": "second", "answer": []},
        {"when": "first", "answer": False},
    ]
    graph_project(project, ASKING, {"approvals": approvals, "input": {"answers": {}}})
    done = drill()

    assert done.status == 0
    state = done.history("baseline-1")["lives"][0]["states"]["drill"]
    assert state == {"answers": {"left": [False, []], "right": {"ok": [1, None]}}}
    landed = {point for point, trial in done.covered().items() if trial["verdict"] == "pass"}
    assert {"waiting:left", "before:left#2", "returned:left#3"} <= landed


def test_a_question_with_no_answer_is_shown(project, drill):
    graph_project(project, ASKING, {"approvals": [{"when": "first"}], "input": {"answers": {}}})
    done = drill()
    assert (done.status, done.codes()) == (3, {"baseline-failed"})
    assert 'left asks: {"ask": "second?"}' in done.output


def test_approvals_that_nothing_asks_for_do_not_pass(project, drill):
    graph_project(project, CHAIN + "    graph = builder", {"approvals": [{"answer": True}]})
    assert drill("--kills", 1).codes() == {"approval-unused"}


WITH_TOOLS = """
    from langchain_core.tools import tool
    from langgraph.types import interrupt
    @tool
    def send(to: str):
        "Only returns a string."
        return "sent"
    @tool
    def charge(cents: int):
        "Is seen at the wire."
        return post("/charges", {"cents": cents}, "order-1")
    def work(state):
        interrupt("go?")
        return {"done": [send.invoke({"to": "a@shop.test"}), charge.invoke({"cents": 5})]}
    graph = StateGraph(dict).add_node(work).add_edge(START, "work")
"""
APPROVED = {"approvals": [{"answer": True}]}


def test_a_tool_that_repeats_unseen_is_pointed_out(project, drill):
    graph_project(project, WITH_TOOLS, APPROVED)
    done = drill()

    assert done.status == 0
    assert "After a kill, send ran again with no effect" in done.output
    calls = done.history("baseline-1")["lives"][0]["tools"]
    assert [(each["name"], each["arguments"]) for each in calls] == [
        ("send", {"to": "a@shop.test"}),
        ("charge", {"cents": 5}),
    ]


def test_a_tool_after_an_approval_is_not_blamed_on_the_interrupt(project, drill):
    graph_project(project, WITH_TOOLS, APPROVED, tools={"send": "effect"})
    assert drill("--fail-fast").found() == [("duplicate-effect", "tool-in-flight")]


def test_a_mark_on_a_tool_that_never_runs_does_not_pass(project, drill):
    graph_project(project, WITH_TOOLS, APPROVED, tools={"sned": "effect", "send": "read-only"})
    done = drill("--kills", 2)
    assert done.codes() == {"tool-unused"}
    assert "The tools that ran: charge, send" in done.output
    assert "ran again with no effect" not in done.output


def test_a_module_with_a_loop_of_its_own_and_a_date_in_the_store(project, trial):
    program = """
        import asyncio, datetime
        from langgraph.config import get_store
        def remember(state):
            get_store().put(("jobs",), "due", {"day": datetime.date(2020, 1, 15)})
        def recall(state):
            return {"year": get_store().get(("jobs",), "due").value["day"].year}
        async def make():
            return StateGraph(dict).add_sequence([remember, recall]).add_edge(START, "remember")
        graph = asyncio.run(make())
    """
    graph_project(project, program, {"durability": "sync"})
    assert trial("before:recall").status == 0
