"""A restart that does no damage is named in the verdict. The drills replay one trial."""

import json

import pytest
from drilling import ONE_HASH_SEED, write_project

PROGRAM = """
import json, uuid
from langgraph.checkpoint.memory import MemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

steps = [(name, lambda state: {{"done": True}}) for name in "abc"]
builder = StateGraph(dict).add_sequence(steps).add_edge(START, "a")
builder.add_node("refund", lambda state: state)
config = {{"configurable": {{"thread_id": {thread}}}}}
with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    graph = builder.compile(checkpointer={saver})
    print(json.dumps(graph.invoke({start}, config, durability={durability!r})))
"""
USUAL = {"thread": "'job'", "saver": "saver", "start": "{'done': False}", "durability": "sync"}


@pytest.mark.parametrize(
    ("program", "point", "cause", "nodes"),
    [
        ({}, "before:c", "input-again", 3),
        ({"durability": "exit"}, "finished:run", "input-again", 3),
        ({"saver": "None", "durability": "async"}, "before:c", "no-checkpointer", 3),
        ({}, "returned:a", None, 1),
        ({"durability": "exit", "thread": "str(uuid.uuid4())"}, "returned:c", None, 3),
    ],
)
def test_a_harmless_restart_is_named_in_the_verdict(project, trial, program, point, cause, nodes):
    write_project(
        project,
        pipeline_py=PROGRAM.format(**USUAL | program),
        scenario_yaml=json.dumps(
            {"target": {"command": "python pipeline.py", "env": ONE_HASH_SEED}}
        ),
    )
    done = trial(point)
    (only,) = done.results["trials"]
    assert (done.status, only["restarted"], only["restart_cause"]) == (0, bool(cause), cause)
    assert (only["repeated_nodes"], only["restarted_by_guard"]) == (nodes, False)
    restarted = f"did no damage. 1 trial restarted instead of resuming, and repeated {nodes} nodes."
    assert f"1 trial {restarted if cause else 'ended as if'}" in done.results["reason"]
