"""Source lines, reach and wording, for the shapes that published agents have."""

import pytest
from drilling import graph_project
from histories import expect, history, post, scenario
from recording import marked, record

from drillkit.judge.compare.damage import judge
from drillkit.judge.explain.advice import counsel
from drillkit.judge.explain.causes import Cause
from drillkit.judge.explain.circumstances import Circumstances
from drillkit.judge.explain.findings import Case, describe
from drillkit.judge.explain.notes import coverage_notes
from drillkit.judge.judgement import Damage
from drillkit.records.results import Kind
from drillkit.scenario.schema import Scenario

VENDOR = """
import os, aiohttp
from langchain_core.tools import BaseTool

class Vendor(BaseTool):
    description: str = "Posts."

    def _run(self):
        raise NotImplementedError

    async def _arun(self):
        async with aiohttp.ClientSession() as session:
            await session.post(f"{os.environ['API']}/{self.name}", json=1)
"""
AGENT = """
    import asyncio, sys, httpx
    from langchain_core.messages import AIMessage
    from langchain_core.tools import tool
    from langchain_core.utils.function_calling import convert_to_openai_tool
    from langgraph.graph import MessagesState
    from langgraph.prebuilt import ToolNode
    from pydantic import BaseModel
    sys.path.append("site-packages")
    from vendor import Vendor

    async def wrapping():
        "Hands on to a library's tool."
        await Vendor(name="wrapped").ainvoke({})  # wrapped

    async def gathering():  # gathering
        "Posts from another task."
        async with httpx.AsyncClient() as client:
            await asyncio.gather(client.post(os.environ["API"] + "/gathered", json=1))

    @tool
    class Done(BaseModel):
        "Ends the work."

    def agent(state):
        convert_to_openai_tool(Done)
        calls = [{"name": x, "args": {}, "id": x} for x in ("wrapping", "gathering", "held")]
        return {"messages": [AIMessage("", tool_calls=calls)]}

    builder = StateGraph(MessagesState).add_node(agent)
    tools = [wrapping, gathering, Vendor(name="held"), Vendor(name="idle"), Done]
    builder.add_node("tools", ToolNode(tools))  # added
    graph = builder.add_edge(START, "agent").add_edge("agent", "tools").compile()
"""


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = graph_project(
        tmp_path_factory.mktemp("agent") / "p", AGENT, {"input": {"messages": []}}
    )
    (folder / "site-packages").mkdir()
    (folder / "site-packages/vendor.py").write_text(VENDOR)
    (run,) = record(folder, ())
    assert run.last.exit_status == 0, run.last.stderr
    return folder, run


def test_an_effect_of_an_async_tool_has_the_nearest_line_of_the_users(agent):
    folder, run = agent
    lines = {each.path: marked(folder, each.source) for each in run.effects}
    assert lines == {"/wrapped": ["wrapped"], "/gathered": ["gathering"], "/held": []}
    assert marked(folder, run.last.definitions["tools"]) == ["added"]


def test_a_schema_is_no_tool_that_a_run_could_miss(agent):
    assert agent[1].last.tools_offered == ("gathering", "held", "idle", "wrapping")


@pytest.mark.parametrize(
    ("subjects", "wanted"),
    [
        (["The tool mail", "The tool mail"], "Twice."),
        (
            ["The tool mail", "The tool book", "POST api/pay", "The tool book"],
            "Twice. Other trials damaged the tool book and POST api/pay.",
        ),
    ],
)
def test_a_finding_names_each_effect_that_it_stands_for(subjects, wanted):
    expectation, trial = expect(lambda _: {}), history(killed=True)
    result = judge(trial, expectation).result
    damage = (
        Damage(Kind.DUPLICATE_EFFECT, Cause.UNSAVED_WORK, "node", x, "Twice.", effect=post("/x"))
        for x in subjects
    )
    cases = [Case(result, each) for each in damage]
    assert describe(cases, trial, expectation, "", flaky=False).what == wanted


def test_only_a_scenario_with_no_service_is_told_to_declare_one():
    trials = [judge(history(killed=True), expect(lambda _: {})).result]
    bare = Scenario(name="test", target={"command": "python x.py"})
    (without,), (declared,) = (
        [*coverage_notes(x, [history()], trials)] for x in (bare, scenario())
    )
    assert without.endswith("Declare services in a scenario to have effects checked.")
    assert declared.endswith("final state. The baselines had no effect on api.")
    assert [*coverage_notes(scenario(), [history([post("/x")])], trials)] == []


@pytest.mark.parametrize(
    ("saver", "call", "guard"),
    [
        ("SqliteSaver", "`graph.invoke(None if saver.get_tuple(", "`guard.run("),
        (
            "AsyncSqliteSaver",
            "`await graph.ainvoke(None if await saver.aget_",
            "`await guard.arun(",
        ),
    ],
)
def test_an_async_checkpointer_is_advised_the_calls_that_it_accepts(saver, call, guard):
    runs = [history().last.runs[0].model_copy(update={"saver": saver})]
    case = Circumstances(history(killed=True), expect(lambda _: {"runs": runs}))
    advice = counsel(Damage(Kind.OUTCOME_DIVERGED, Cause.INPUT_AGAIN, None, "", ""), case)
    assert (call in advice.fix, advice.guard.startswith(guard)) == (True, True)
