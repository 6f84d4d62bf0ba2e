"""Merges with no owner, and what happens to the state out of sight."""

import pytest
from auditing import audit_of, causes, planted, remarks
from drilling import write_project

from drillkit.audit.merges import statement
from drillkit.records.study import Field
from drillkit.scenario.keys.audit import AuditKeys

REDUCERS = '''
    import itertools, time
    from langgraph.channels import Topic
    from langgraph.graph import add_messages
    from langgraph.types import Overwrite
    def last(old, new): return new
    def in_place(old, new): old.extend(new); return old
    def ordered(old, new): return sorted(old + new)
    def documented(old, new):
        """Policy: append. Owner: the search team."""
        return old + new
    def misdocumented(old, new):
        """Keeps every answer.

        Policy: append
        Owner: the search team
        """
        return new
    calls = itertools.count()
    def counting(old, new): return [*old, next(calls)]
    class State(TypedDict):
        step: int
        winner: Annotated[str, last]
        found: Annotated[list, operator.add]
        extended: Annotated[list, in_place]
        messages: Annotated[list, add_messages]
        topic: Annotated[list, Topic(str, accumulate=True)]
        clashing: Annotated[dict, operator.or_]
        apart: Annotated[dict, operator.or_]
        total: Annotated[float, operator.add]
        sorted: Annotated[list, ordered]
        stated: Annotated[list, operator.add]
        misstated: Annotated[list, operator.add]
        documented: Annotated[list, documented]
        misdocumented: Annotated[list, misdocumented]
        counted: Annotated[list, counting]
        alone: Annotated[list, operator.add]
        reset: Annotated[list, operator.add]
    def branch(name, amount):
        lists = "found extended sorted stated misstated documented misdocumented counted".split()
        return lambda state: {
            "winner": name, "messages": [("ai", name)], "topic": name, "total": amount,
            "clashing": {"best": name, name: 1}, "apart": {name: 1},
            "reset": Overwrite([]) if name == "b" else [name],
            **{field: [name] for field in lists + ["alone"] * (name == "a")},
        }
    graph = side_by_side(State, a=branch("a", 0.1), b=branch("b", 0.2), c=branch("c", 0.3))
'''


@pytest.mark.quick
def test_each_reducer_is_tried_in_other_orders_and_held_to_its_policy(drill, project):
    merges = {
        "stated": {"policy": "concatenate", "owner": "<b>billing</b>"},
        "misstated": {"policy": "order-free", "owner": "billing"},
    }
    planted(project, REDUCERS, audit={"merges": merges})
    done = drill(command="audit")
    assert causes(done, "unowned-merge") == {
        **dict.fromkeys(
            ("winner", "found", "extended", "messages", "topic", "clashing", "reset"), "no-owner"
        ),
        "misstated": "policy-broken",
        "misdocumented": "policy-broken",
        "counted": "not-rebuilt",
    }
    assert not remarks(done, "unrecorded-write")
    assert (
        'The run got "c"; another order gives "b"'
        in remarks(done, "unowned-merge")["winner"]["evidence"]
    )
    observed = {
        term["field"]: term["observed"].split(",")[0] for term in audit_of(done)["contract"]
    }
    assert observed["winner"] == observed["clashing"] == "keeps the last write and drops the others"
    assert observed["found"] == observed["messages"] == observed["extended"] == "concatenates"
    assert observed["total"] == observed["apart"] == "gives one result in every order"
    assert observed["alone"] == "had no parallel writes in this run"
    page = (done.out / "reducers.html").read_text()
    assert "&lt;b&gt;billing" in page
    assert "the search team" in page
    assert "add_messages" in page


def test_many_sends_to_one_node(drill, project):
    program = """
        class State(TypedDict):
            step: int; parts: Annotated[list, operator.add]
            most: Annotated[int, lambda a, b: max(a, b)]
        graph = StateGraph(State).add_node("work", lambda n: {"parts": [n], "most": n})
        graph.add_conditional_edges(START, lambda state: [Send("work", n) for n in range(40)])
    """
    planted(project, program)
    done = drill(command="audit")
    assert causes(done, "unowned-merge") == {"parts": "no-owner"}
    assert "concatenates" in remarks(done, "unowned-merge")["parts"]["evidence"]


def test_tools_that_one_node_runs_at_once_and_graphs_that_differ_only_in_a_reducer(drill, project):
    program = """
        from langchain.messages import AIMessage, ToolMessage
        from langchain.tools import ToolRuntime, tool
        from langgraph.graph import MessagesState
        from langgraph.prebuilt import ToolNode
        class State(MessagesState):
            step: int; city: Annotated[str, lambda a, b: b]; visits: Annotated[int, operator.add]
        @tool(description="Go there.")
        def go(city: str, runtime: ToolRuntime):
            answer = ToolMessage(city, tool_call_id=runtime.tool_call_id)
            return Command(update={"city": city, "visits": 1, "messages": [answer]})
        def plan(state):
            for reducer in (lambda a, b: sorted(a + b), operator.add):
                Part = TypedDict("Part", {"hits": Annotated[list, reducer]})
                part = side_by_side(Part, a=lambda _: {"hits": [1]}, b=lambda _: {"hits": [2]})
                part.compile().invoke({})
            calls = [{"name": "go", "args": {"city": x}, "id": x} for x in ("Oslo", "Rome")]
            return {"messages": [AIMessage("", tool_calls=calls)]}
        graph = chain(State, plan).add_node("tools", ToolNode([go])).add_edge("plan", "tools")
    """
    planted(project, program)
    found = remarks(drill(command="audit"), "unowned-merge")
    assert set(found) == {"city", "hits"}
    assert "operator.add, concatenates" in found["hits"]["evidence"]


@pytest.mark.parametrize(
    ("doc", "policy", "owner"),
    [
        ("Policy: last write wins\nOwner: Team A, billing", "last-wins", "Team A, billing"),
        ("Owner: search, policy: Commutative.", "order-free", "search"),
        ("policy: append, in any order; owner: ops@shop.test", "append", "ops@shop.test"),
        ("Policy: the best score wins. Owner: ranking.", "the best score wins", "ranking"),
        ("Merges two lists.", "", ""),
    ],
)
@pytest.mark.quick
def test_a_docstring_states_policy_and_owner(doc, policy, owner):
    assert statement(Field(name="x", doc=doc), AuditKeys())[:2] == (policy, owner)


def test_a_node_that_merges_subgraphs_out_of_sight(drill, project):
    program = """
        import asyncio
        from concurrent.futures import ThreadPoolExecutor
        class Part(TypedDict): text: str
        def shout(state): return {"text": state["text"].upper()}
        part, ASKS = chain(Part, shout).compile(checkpointer=False), [{"text": "a"}, {"text": "b"}]
        class State(TypedDict):
            step: int; gathered: str; pooled: str; batched: str; serial: str; left: str; right: str
        def joined(results): return "".join(each["text"] for each in results)
        async def gather(state):
            return {"gathered": joined(await asyncio.gather(*map(part.ainvoke, ASKS)))}
        def pool(state):
            with ThreadPoolExecutor() as threads:
                return {"pooled": joined(threads.map(part.invoke, ASKS))}
        def batch(state): return {**state, "batched": joined(part.batch(ASKS))}
        def in_turn(state): return {"serial": joined(map(part.invoke, ASKS))}
        async def apart(state):
            left, right = await asyncio.gather(*map(part.ainvoke, ASKS))
            return {"left": left["text"], "right": right["text"]}
        graph = chain(State, gather, pool, batch, in_turn, apart)
    """
    planted(project, program)
    found = remarks(drill(command="audit"), "hidden-merge")
    assert {field: x["nodes"] for field, x in found.items()} == {
        "gathered": ["gather"],
        "pooled": ["pool"],
        "batched": ["batch"],
    }


def test_a_node_that_merges_model_calls_out_of_sight(drill, project):
    program = """
        import asyncio
        from langchain_openai import ChatOpenAI
        model = ChatOpenAI(model="small")
        class State(TypedDict): step: int; vote: str; serial: str; owned: str; status: str
        async def ask_twice():
            return "".join(x.content for x in await asyncio.gather(*map(model.ainvoke, "ab")))
        async def in_turn(state):
            return {"serial": "".join([(await model.ainvoke(x)).content for x in "ab"])}
        async def vote(state): return {"vote": await ask_twice(), "status": "voted"}
        async def owned(state): return {"owned": await ask_twice()}
        graph = chain(State, in_turn, vote, owned)
    """
    planted(project, program, audit={"merges": {"owned": {"policy": "custom", "owner": "ranking"}}})
    assert set(remarks(drill(command="audit"), "hidden-merge")) == {"vote"}


def test_a_change_in_place_that_no_write_records(drill, project):
    program = """
        class State(TypedDict): step: int; cart: dict; returned: list
        def fill(state): return {"cart": {"lines": []}, "returned": []}
        def add(state):
            state["cart"]["lines"].append(1)
            state["returned"].append(1)
            return {"returned": state["returned"]}
        graph = chain(State, fill, add)
    """
    planted(project, program)
    found = remarks(drill(command="audit"), "unrecorded-write")
    assert {field: x["nodes"] for field, x in found.items()} == {"cart": ["add"]}


def test_merges_are_tried_after_a_call_that_the_graph_turned_away(drill, project):
    program = """
        import operator
        from typing import Annotated, TypedDict
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.errors import EmptyInputError
        from langgraph.graph import START, StateGraph
        builder = StateGraph(TypedDict("State", {"found": Annotated[list, operator.add]}))
        for name in "ab":
            builder.add_node(name, lambda _, name=name: {"found": [name]}).add_edge(START, name)
        graph, config = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "job"}}
        try:
            graph.invoke(None, config)
        except EmptyInputError:
            graph.invoke({"found": []}, config)
    """
    scenario = "target: {command: python pipeline.py}\naudit: {time_travel: false}"
    write_project(project, pipeline_py=program, scenario_yaml=scenario)
    assert causes(drill(command="audit"), "unowned-merge") == {"found": "no-owner"}
