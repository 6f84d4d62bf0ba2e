"""What is stored, and what is not, when a life is killed at each kind of point."""

import json

import pytest
from drilling import ONE_HASH_SEED, UNKEYED, one_node, write_project

PROGRAM = """
import asyncio, json, operator, os, sys, urllib.request
from typing import Annotated, TypedDict
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

class State(TypedDict):
    done: Annotated[list[str], operator.add]

def node(name):
    def run(state):
        if name == "pay":
            headers = {"Idempotency-Key": "k"}
            urllib.request.urlopen(urllib.request.Request(os.environ["API"] + "/pay", b"", headers))
        if name == "ask":
            interrupt("go on?")
        return {"done": [name]}
    return run

builder = StateGraph(State)
for name in ("first", "pay", "left", "right", "ask"):
    builder.add_node(name, node(name))
for edge in [(START, "first"), ("first", "pay"), ("pay", "left"), ("pay", "right")]:
    builder.add_edge(*edge)
builder.add_edge(["left", "right"], "ask")
config, mode = {"configurable": {"thread_id": "t"}}, {"durability": sys.argv[2]}

async def drive(graph, invoke, get_state):
    found = await get_state(config)
    checkpoint = await get_state(found.config) if found.created_at else found
    seen = [len(each.values.get("done", [])) for each in (checkpoint, found)]
    print(json.dumps(seen if found.created_at else None), file=sys.stderr)
    result = await invoke(None if found.created_at else {"done": []}, config, **mode)
    if "__interrupt__" in result:
        await invoke(Command(resume=True), config, **mode)

async def main():
    if sys.argv[1] == "async":
        async with AsyncSqliteSaver.from_conn_string("db") as saver:
            graph = builder.compile(checkpointer=saver)
            return await drive(graph, graph.ainvoke, graph.aget_state)
    with SqliteSaver.from_conn_string("db") as saver:
        graph = builder.compile(checkpointer=saver)
        def blocking(call):
            return lambda *args, **options: asyncio.sleep(0, call(*args, **options))
        await drive(graph, blocking(graph.invoke), blocking(graph.get_state))

asyncio.run(main())
"""

# Nodes in the last checkpoint, and nodes with stored writes. None is an empty thread.
SETTLED = {
    "start:run": None,
    "before:pay": [1, 1],
    "received:pay:api:POST:/pay": [1, 1],
    "applied:pay:api:POST:/pay": [1, 1],
    "returned:pay": [1, 1],
    "written:pay": [1, 2],
    "saved:pay": [2, 2],
    "joined:left": [2, 4],
    "waiting:ask": [4, 4],
    "before:ask#2": [4, 4],
    "finished:run#2": [5, 5],
    "exit:run": [5, 5],
}
STORED = {
    "sync": SETTLED,
    "async": SETTLED
    | {"applied:pay:api:POST:/pay+unsaved+late": None, "returned:pay+unsaved": None},
    "exit": {"returned:pay": None, "waiting:ask": [4, 4], "finished:run#2": [5, 5]},
}


@pytest.mark.parametrize(
    ("style", "durability"),
    [("sync", "sync"), ("sync", "async"), ("async", "async"), ("async", "exit")],
)
def test_what_a_resume_finds(drill, project, style, durability):
    env = {"API": "${api.url}"} | ONE_HASH_SEED
    target = {"command": f"python pipeline.py {style} {durability}", "env": env}
    scenario = {"target": target, "services": {"api": {"kind": "http", "idempotency": "stripe"}}}
    write_project(project, pipeline_py=PROGRAM, scenario_yaml=json.dumps(scenario))
    done = drill()
    assert done.status == 0
    found = {
        point: json.loads(done.history(trial["name"])["lives"][1]["stderr"])
        for point, trial in done.covered().items()
    }
    assert {point: found[point] for point in STORED[durability]} == STORED[durability]
    assert ("applied:pay:api:POST:/pay+unsaved+late" in found) == (durability == "async")


def test_a_checkpointer_in_memory_is_named_as_the_cause(drill, project):
    one_node(project, UNKEYED, store='":memory:"')
    (finding,) = drill("--fail-fast").results["findings"]
    assert (finding["kind"], finding["cause"]) == ("duplicate-effect", "store-lost")


def test_each_process_that_runs_a_graph_has_points_of_its_own(drill, project):
    driver = """
        import subprocess, sys
        for store in "ab":
            subprocess.run([sys.executable, "pipeline.py", store], check=True)
    """
    one_node(project, store="sys.argv[1]", target={"command": "python driver.py"})
    write_project(project, driver_py=driver)
    done = drill("--budget", "1ms", "--cold")
    assert {"returned:work", "returned:process2/work"} <= set(done.results["left_out"])
