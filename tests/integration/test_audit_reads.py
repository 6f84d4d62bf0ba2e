"""Fields with no reader, dumps and growth. Each planted field has a clean twin beside it."""

import pytest
from auditing import audit_of, causes, not_audited, planted, remarks
from drilling import one_node

from drillkit.scenario.keys.audit import AuditKeys

FIELDS = "step: int = 0; scratch: str = ''; note: str = ''; way: str = ''; total: int = 0"
FIELDS += "; receipt: str = ''"
KINDS_OF_STATE = {
    "TypedDict": (f"class State(TypedDict, total=False): {FIELDS}", "state.get({!r})"),
    "dataclass": (f"import dataclasses\n@dataclasses.dataclass\nclass State: {FIELDS}", "state.{}"),
    "slots": (
        f"import dataclasses\n@dataclasses.dataclass(slots=True)\nclass State: {FIELDS}",
        "state.{}",
    ),
    "pydantic": (f"import pydantic\nclass State(pydantic.BaseModel): {FIELDS}", "state.{}"),
}


@pytest.mark.parametrize("kind", KINDS_OF_STATE)
def test_a_field_that_neither_a_node_nor_a_route_reads(drill, project, kind):
    definition, read = KINDS_OF_STATE[kind]
    program = f"""{definition}
def draft(state):
    return {{"scratch": "x", "receipt": "y", "note": str({read.format("step")}), "way": "file"}}
async def file(state): return {{"total": len({read.format("note")})}}
graph = StateGraph(State).add_node(draft).add_node(file).add_edge(START, "draft")
graph.add_conditional_edges("draft", lambda state: {read.format("way")})
"""
    planted(project, program, audit={"outputs": "receipt"})
    done = drill(command="audit")
    assert done.status == 0
    (remark,) = audit_of(done)["remarks"]
    assert (remark["kind"], remark["field"], remark["nodes"]) == (
        "unread-field",
        "scratch",
        ["draft"],
    )
    _, draft, file = (step["deeds"][0] for step in audit_of(done)["story"][-3:])
    assert (draft["read"], draft["routed_on"], file["read"]) == (["step"], ["way"], ["note"])


@pytest.mark.parametrize(
    ("body", "unread"),
    [
        ('return {**state, "total": state["step"]}', {"scratch"}),
        ('state["total"] = state["step"]; return state', {"scratch"}),
        ('return {"total": len(json.dumps(state))}', set()),
        ('return {"total": len("{scratch}".format(**state))}', set()),
        (
            'copy = {**state}; copy["total"] = len(copy["scratch"]) + state["step"]; return copy',
            set(),
        ),
        ('return {"total": len(orjson.dumps(state))}', set()),
        ('return {"total": len(Prompt.from_template("{step}").invoke(state).text)}', {"scratch"}),
    ],
)
def test_handing_the_state_on_is_no_read_but_using_all_of_it_is(drill, project, body, unread):
    program = f"""
        import orjson
        from langchain_core.prompts import PromptTemplate as Prompt
        class Result(TypedDict): total: int
        class State(Result): step: int; scratch: str
        def draft(state): return {{"scratch": "x"}}
        def file(state): {body}
        graph = chain(State, draft, file, output_schema=Result)
    """
    planted(project, program)
    done = drill(command="audit")
    assert set(remarks(done, "unread-field")) == unread
    assert ("No read of scratch was seen" in done.output) == ("orjson" in body or "copy" in body)


def test_a_copied_model_is_watched_and_a_dumped_one_is_read(drill, project):
    program = """
        import pydantic
        import dataclasses
        @dataclasses.dataclass
        class Logged: shown: str = ""
        def log(state: Logged): print(state, dataclasses.asdict(state))
        class Inner(pydantic.BaseModel): step: int = 0; dumped: str = ""
        class State(Inner): scratch: str = ""; shown: str = ""
        def draft(state):
            state.scratch = "x"
            return state.model_copy(update={"dumped": "y", "shown": "z"})
        def send(state: Inner): print(state.model_dump_json())
        def look(state): state.step
        graph = chain(State, draft, log, send)
        graph.add_node("inner", chain(State, look).compile()).add_edge("send", "inner")
    """
    planted(project, program)
    done = drill(command="audit")
    assert set(remarks(done, "unread-field")) == {"scratch"}
    assert (
        "Nothing read dumped and shown by name. log and send took all of the state" in done.output
    )


def test_readers_in_subgraphs_behind_sends_and_on_a_path_not_taken(drill, project):
    program = """
        class State(TypedDict):
            step: int; shared: str; sent: str; rare: str
            scratch: Annotated[str, operator.add]
        class Inner(TypedDict): asked: int; answer: int; spare: int
        def think(state): return {"answer": state["asked"], "spare": 1}
        helper = chain(Inner, think).compile()
        def draft(state):
            answer = helper.invoke({"asked": state["step"]})["answer"]
            return dict.fromkeys(("shared", "sent", "rare", "scratch"), str(answer))
        def look(state): state["shared"]
        def worker(state): state["sent"]
        def escalate(state): state["rare"]
        graph = chain(State, draft).add_node(worker).add_node(escalate)
        graph.add_node("inner", chain(State, look).compile()).add_edge("draft", "inner")
        graph.add_node("mail", lambda sent: print(json.dumps(sent)))
        graph.add_conditional_edges("inner", lambda x: [Send("worker", x), Send("mail", {"n": 1})])
    """
    planted(project, program)
    done = drill(command="audit")
    assert set(remarks(done, "unread-field")) == {"scratch", "spare"}
    assert (
        "It is written by draft and takes" in remarks(done, "unread-field")["scratch"]["evidence"]
    )
    assert not_audited(done) == {"refired-effect"}
    assert "Nothing read rare, but escalate may" in done.output


def test_the_fields_of_an_agent_that_its_tools_do_not_read(drill, project):
    program = """
        from langchain.agents import AgentState, create_agent
        from langchain.messages import ToolMessage
        from langchain.tools import ToolRuntime, tool
        from langgraph.prebuilt import InjectedState
        class State(AgentState): tier: str; limit: int; scratch: str
        @tool(description="Look up.")
        def look(runtime: ToolRuntime):
            answer = ToolMessage("Found.", tool_call_id=runtime.tool_call_id)
            return Command(update={"tier": "a", "limit": 5, "scratch": "x", "messages": [answer]})
        @tool(description="Pay.")
        def pay(runtime: ToolRuntime, limit: Annotated[int, InjectedState("limit")]):
            runtime.state.get("tier")
        graph = create_agent("openai:small", [look, pay], state_schema=State)
    """
    planted(project, program, {"messages": [{"role": "user", "content": "Refund it."}]})
    assert set(remarks(drill(command="audit"), "unread-field")) == {"scratch"}


def test_a_caller_reads_from_streams_and_snapshots(drill, project):
    program = """
        import asyncio
        from langgraph.checkpoint.memory import InMemorySaver
        FIELDS = ["data", "updated", "paired", "awaited", "typed", "past", "scratch"]
        def work(state): return dict.fromkeys(FIELDS, "x")
        State = TypedDict("State", dict.fromkeys(FIELDS, str))
        graph, job = chain(State, work).compile(InMemorySaver()), {"configurable": {"thread_id": 1}}
        [*graph.stream({}, job, stream_mode="updates")][-1]["work"]["updated"]
        [*graph.stream({}, job, stream_mode=["values"], subgraphs=True)][-1][2]["paired"]
        async def main():
            async for part in graph.astream({}, job, stream_mode="values", version="v2"):
                part["data"].get("awaited")
        asyncio.run(main())
        graph.invoke({}, job, version="v2").value["typed"]
        next(graph.get_state_history(job)).values["past"]
    """
    planted(
        project, program, target={"command": "python pipeline.py", "graph": None, "input": None}
    )
    assert set(remarks(drill(command="audit"), "unread-field")) == {"data", "scratch"}


@pytest.mark.parametrize(
    ("ending", "unread"),
    [("print(json.dumps(result))", {"scratch"}), ("print(len(result))", {"scratch", "done"})],
)
def test_what_the_last_step_wrote_for_a_caller_that_takes_it_is_output(
    drill, project, ending, unread
):
    program = f"""
        class State(TypedDict): done: Annotated[list, operator.add]; scratch: str
        def draft(state): return {{"done": [1], "scratch": "x"}}
        def file(state): return {{"done": [2]}}
        result = chain(State, draft, file).compile().invoke({{"done": []}})
        {ending}
    """
    target = {"command": "python pipeline.py", "graph": None, "input": None}
    planted(project, program, target=target)
    assert set(remarks(drill(command="audit"), "unread-field")) == unread


def test_a_platform_takes_the_whole_result_of_a_graph(drill, project):
    program = """
        class State(TypedDict): receipt: str; scratch: str
        def draft(state): return {"scratch": "x"}
        def file(state): return {"receipt": "r-1"}
        graph = chain(State, draft, file)
    """
    planted(project, program)
    assert set(remarks(drill("--no-time-travel", command="audit"), "unread-field")) == {"scratch"}


def test_reads_are_not_audited_where_watching_them_changes_the_run(drill, project):
    program = """
        class State(TypedDict): step: int; exact: bool; pair: tuple
        def work(state): return {"exact": type(state) is dict, "pair": (1, 2)}
        graph = chain(State, work)
    """
    planted(project, program, audit={"fail_on": "unread-field"})
    done = drill(command="audit")
    assert done.status == 3
    assert "unread-field" in not_audited(done)
    assert [each["kind"] for each in audit_of(done)["remarks"]] == ["lossy-field"]


def test_a_state_with_no_fields_is_not_called_free_of_unread_ones(drill, project):
    one_node(project)
    done = drill("--no-time-travel", command="audit")
    assert not_audited(done) == {"unread-field"}
    assert "No remark on what was audited" in done.output


def test_a_large_write_of_which_little_is_read(drill, project):
    program = """
        import re
        class State(TypedDict):
            step: int; reply: dict; page: str; rows: list; body: str; mixed: dict; total: int
            hits: list; papers: list; later: dict
        def fetch(state):
            rows = [f"row {n} " * 20 for n in range(200)]
            reply = {"data": {"id": 7, "rows": rows}}
            text = " ".join(rows)
            hits = [{"id": n, "text": row} for n, row in enumerate(rows)]
            found = {"hits": hits, "papers": hits, "later": {"text": "a", "rest": text[:12000]}}
            return dict(found, reply=reply, page=text, rows=rows, body=text, mixed=reply)
        def refetch(state): return {"later": {"text": state["later"]["text"] * 30000}}
        def use(state):
            little = state["reply"]["data"]["id"] + len(state["page"][:100].split())
            much = sum(map(len, state["rows"])) + len(re.findall("row", state["body"]))
            unseen = state["mixed"]["data"]["id"] + len(orjson.dumps(state["mixed"]))
            little += sum(hit["id"] for hit in state["hits"])
            much += sum(x["text"].count("row") for x in [*state["papers"], state["later"]])
            return {"total": little + much + unseen}
        import orjson
        graph = chain(State, fetch, refetch, use)
    """
    planted(project, program)
    done = drill(command="audit")
    assert causes(done, "growing-field") == dict.fromkeys(("reply", "page", "hits"), "dump")
    assert "reply[data][id]" in remarks(done, "growing-field")["reply"]["evidence"]


LOOP = """
    def window(old, new): return (old + new)[-9:]
    class State(TypedDict):
        step: int
        log: Annotated[list, operator.add]
        prose: str
        recent: Annotated[list, window]
        emptied: list
        plan: list
    def work(state):
        step, line = state["step"] + 1, f"{state['step']} " + "word " * 80
        emptied = [] if step == 2 + 9 else [*state.get("emptied", []), line]
        prose = state.get("prose", "") + line
        return {"step": step, "log": [line], "prose": prose, "recent": [line], "emptied": emptied}
    def planning(state):
        plan = [[text, "done"] for text, _ in state.get("plan", [])]
        return work(state) | {"plan": plan + [["task " * 20, "pending"]] * (state["step"] % 2 == 0)}
    graph = StateGraph(State).add_node("work", planning).add_edge(START, "work")
    graph.add_conditional_edges("work", lambda state: "work" if state["step"] < 20 else END)
"""


def test_fields_that_grow_and_are_never_pruned(drill, project):
    planted(project, LOOP, audit={"context_tokens": 4000})
    done = drill(command="audit")
    assert causes(done, "growing-field") == dict.fromkeys(("log", "prose", "plan"), "accumulates")
    evidence = remarks(done, "growing-field")["prose"]["evidence"]
    assert "the context of 4,000 tokens in 20 more steps" in evidence
    sizes = {field["name"]: field["sizes"] for field in audit_of(done)["fields"]}
    assert len(sizes["log"]) == 21
    assert 8000 < sizes["log"][-1][1] < 8400
    assert "<svg" in (done.out / "report.html").read_text()


@pytest.mark.parametrize(
    ("budget", "status", "over"),
    [
        ({"log": "5 kB", "recent": "5 kB"}, 1, {"log"}),
        ("10kb", 1, {"log"}),
        ("1 MB", 0, set()),
        ({"logs": 10}, 3, set()),
    ],
)
def test_a_size_budget(drill, project, budget, status, over):
    planted(project, LOOP, audit={"max_size": budget})
    done = drill(command="audit")
    assert (done.status, set(remarks(done, "over-budget"))) == (status, over)


@pytest.mark.parametrize("budget", ["1,5 MB", "200,000", {"log": "2 MB each"}])
@pytest.mark.quick
def test_a_size_is_read_whole_or_refused(budget):
    with pytest.raises(ValueError, match="is not a size"):
        AuditKeys(max_size=budget)
