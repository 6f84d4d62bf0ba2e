"""Stubbed tools, and tools that only meet errors."""

import pytest
from drilling import graph_project
from recording import record

from drillkit.judge.explain.tools import tool_notes, troubled_tools
from drillkit.records.results import Results
from drillkit.report.covers import covers
from drillkit.scenario.load import load_project

AGENT = """
    import urllib.request
    from typing import Any, Literal
    from langchain.agents import create_agent
    from langchain_core.documents import Document
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.tools import BaseTool, StructuredTool, ToolException, tool
    from langgraph.graph import MessagesState
    from langgraph.prebuilt import ToolNode
    from pydantic import BaseModel, Field

    class Order(BaseModel):
        order_id: str
        stars: int = Field(ge=4)
        state: Literal["paid", "open"]
        error: str | None

    @tool
    async def web_search(query: str) -> "dict[str, Any] | None":
        "Async, with its type as text."
        post("/ran")

    @tool
    def get_order(order_id: str) -> Order:
        "A model."
        post("/ran")

    @tool
    def first_order() -> Order:
        "A model that is given."
        post("/ran")

    @tool(response_format="content_and_artifact")
    def retrieve(query: str) -> tuple[str, list[Document]]:
        "Two parts."
        post("/ran")

    class Mail(BaseTool):
        name: str = "mail"
        description: str = "A class with no types."

        def _run(self, to):
            post("/ran")

    @tool
    def idle():
        "Is never called."

    @tool
    def raising():
        "ToolNode swallows this."
        raise KeyError("results")

    def handled():
        "Its own handler swallows this."
        raise ToolException("no quota")

    @tool
    def returning():
        "As a search tool does."
        return {"error": ValueError("no key")}

    @tool
    def asking():
        "No route answers it."
        return urllib.request.urlopen(os.environ["API"] + "/weather").read().decode()

    @tool
    def sound():
        "Runs beside the others."
        post("/sound")
        return {"error": None, "text": "Error handling is easy."}

    def calling(**calls):
        return AIMessage("", tool_calls=[{"name": x, "args": y, "id": x} for x, y in calls.items()])

    class Model(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    class State(MessagesState):
        seen: dict

    async def direct(state):
        StructuredTool.from_function(handled, handle_tool_error=True).invoke({})
        answers = iter([calling(mail={"to": "sam"}), AIMessage("Sent.")])
        chat = await create_agent(Model(messages=answers), [Mail()]).ainvoke({"messages": "Go."})
        found = retrieve.invoke(calling(retrieve={"query": "tides"}).tool_calls[0])
        seen = {
            "search": [await web_search.ainvoke({"query": x}) for x in ("owls", "owls", "bats")],
            "order": get_order.invoke({"order_id": "o-7"}).model_dump(),
            "first": first_order.invoke({}).stars,
            "mail": chat["messages"][2].content,
            "found": [found.content, found.artifact[1].page_content],
        }
        calls = dict.fromkeys(("raising", "returning", "asking", "sound"), {})
        calls |= {"web_search": {"query": "owls"}, "get_order": {}}
        return {"seen": seen, "messages": [calling(**calls)]}

    tools = [web_search, get_order, idle, raising, returning, asking, sound]
    builder = StateGraph(State).add_node(direct)
    builder.add_node("tools", ToolNode(tools, handle_tool_errors=True))
    graph = builder.add_edge(START, "direct").add_edge("direct", "tools").compile()
"""
READ = {"mark": "read-only", "stub": True}
FIRST = {"order_id": "o-1", "stars": 5, "state": "open", "error": None}
TOOLS = {
    **dict.fromkeys(("web_search", "get_order", "retrieve", "idle", "web_serach"), READ),
    "first_order": {"mark": "read-only", "result": FIRST},
    "mail": {"result": {"sent": True}},
}


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent") / "p"
    (run,) = record(graph_project(folder, AGENT, {"input": {"messages": []}}, tools=TOOLS), ())
    assert run.last.exit_status == 0, run.last.stderr
    (state,) = run.states.values()
    return run, state, load_project(folder).scenario


def test_a_stub_is_recorded_and_has_points_but_its_body_does_not_run(agent):
    run = agent[0]
    assert {each.path for each in run.effects} == {"/mail", "/sound"}
    stubbed = {call.name for call in run.last.tools if call.stubbed}
    assert stubbed == {"web_search", "get_order", "first_order", "retrieve", "mail"}
    assert {f"{x}:direct:tool:CALL:/retrieve" for x in ("received", "applied")} < {*run.last.points}


def test_a_made_up_result_fits_the_type_and_the_arguments(agent):
    seen = agent[1]["seen"]
    owls, again, bats = seen["search"]
    assert owls == again
    assert len({hit["url"] for each in (owls, bats) for hit in each["results"]}) == 4
    assert all("bats" in hit["content"] for hit in bats["results"])
    assert seen["order"] == {"order_id": "o-7", "stars": 4, "state": "paid", "error": None}
    assert all("tides" in each for each in seen["found"])
    assert any(owls["results"][0]["url"] in each["content"] for each in agent[1]["messages"])


def test_a_given_result_is_returned_as_the_tool_declares_it(agent):
    assert (agent[1]["seen"]["first"], agent[1]["seen"]["mail"]) == (5, '{"sent": true}')


def test_each_way_to_fail_is_told_of_its_own_tool(agent):
    troubles = {x.tool: (x.what, x.is_constant) for x in troubled_tools(agent[0])}
    what, is_constant = troubles.pop("get_order")
    assert (what.startswith("raised ValidationError"), is_constant) == (True, False)
    assert troubles == {
        "asking": ("got only an empty answer to GET api/weather", True),
        "handled": ("raised an error that its handler turned into: no quota", True),
        "raising": ("raised KeyError: 'results'", True),
        "returning": ("returned an error: ValueError('no key')", True),
    }


def test_the_notes_name_error_paths_and_unused_stubs(agent):
    notes = list(tool_notes(agent[2], [agent[0]]))
    assert sum("covers an error path" in each for each in notes) == 4
    assert notes[-2:] == [
        "No run with no kill called the tool idle, so its stub was not used.",
        "The scenario stubs web_serach, but no tool of that name showed. Did you mean web_search?",
    ]


def test_a_repeated_stub_fails_unless_it_only_reads(project, trial):
    program = """
        from langchain_core.tools import tool

        @tool
        def search(query: str):
            "Reads."
            raise OSError

        @tool
        def mail(text: str) -> None:
            "Writes."
            raise OSError

        def work(state):
            return {"step": mail.invoke(search.invoke("owls"))}

        graph = StateGraph(dict).add_node(work).add_edge(START, "work").compile()
    """
    graph_project(project, program, tools={"search": READ, "mail": {"stub": True}})
    results = trial("applied:work:tool:CALL:/mail").results
    (finding,) = results["findings"]
    assert finding["what"] == "The tool mail ran twice; with no kill, once."
    said = covers(Results.model_validate(results))["Unchecked"]
    assert said.startswith("mail and search: stubbed")
