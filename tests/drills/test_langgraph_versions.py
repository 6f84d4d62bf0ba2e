"""The probe on older releases of LangGraph, and on the newest that the lock file has."""

import json
import sys
from pathlib import Path

import pytest
from auditing import audit_of
from drilling import graph_project, lacking, write_project

GRAPH = """
    import operator
    from typing import Annotated, TypedDict
    from langgraph.types import Send, interrupt
    class State(TypedDict):
        paid: Annotated[list, operator.add]
        answer: bool
    def ask(state):
        return {"answer": interrupt("go?")}
    def pay(item):
        post("/payouts", item, f"pay-{item['n']}")
        return {"paid": [item["n"]]}
    def label(state):
        post("/labels", {})
    inner = StateGraph(State).add_node(label).add_edge(START, "label").compile()
    graph = StateGraph(State).add_node(ask).add_node(pay).add_node("ship", inner)
    graph.add_edge(START, "ask").add_edge("pay", "ship")
    graph.add_conditional_edges("ask", lambda _: [Send("pay", {"n": n}) for n in (1, 2)], ["pay"])
"""
SCRIPT = """
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.types import Command
    from pipeline import graph
    config = {"configurable": {"thread_id": "job"}}
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        compiled = graph.compile(saver)
        start = None if saver.get_tuple(config) else {"paid": []}
        if "__interrupt__" in compiled.invoke(start, config):
            compiled.invoke(Command(resume=True), config)
"""


@pytest.fixture(params=["0.4", "1.0", "newest"])
def python(request):
    if request.param == "newest":
        return sys.executable
    python = Path(sys.prefix, f"langgraph-{request.param}", "bin", "python")
    if not python.exists():
        lacking(f"no environment with LangGraph {request.param}; `make test-rest` makes it")
    return str(python)


@pytest.mark.parametrize("run_by", ["drillkit", "its own script"])
def test_the_one_fault_is_found_and_every_kind_of_point_is_reached(python, run_by, project, drill):
    target = {"python": python, "input": {"paid": []}, "approvals": [{"answer": True}]}
    graph_project(project, GRAPH, target)
    if run_by != "drillkit":
        scenario = json.loads((project / "scenario.yaml").read_text())
        own = {"command": "python main.py", "python": python, "env": scenario["target"]["env"]}
        write_project(project, main_py=SCRIPT, scenario_yaml=json.dumps(scenario | {"target": own}))
    done = drill()

    assert (done.status, done.codes()) == (1, set())
    assert {(x["kind"], x["nodes"][0]) for x in done.results["findings"]} == {
        ("duplicate-effect", "label")
    }
    assert done.covered().keys() >= {
        *("start:run", "waiting:ask", "before:pay[1]", "joined:pay[0]", "returned:ship/label"),
        *("written:ship/label", "saved:ship", "applied:pay[0]:api:POST:/payouts+unsaved+late"),
    }


def test_the_audit_sees_reads_merges_and_replays(python, project, drill):
    program = GRAPH.replace('[item["n"]]}', '[(item["n"],)]}')
    target = {"python": python, "input": {"paid": []}, "approvals": [{"answer": True}]}
    graph_project(project, program, target)
    audit = audit_of(drill(command="audit"))

    assert (audit["verdict"], audit["gaps"]) == ("pass", [])
    assert {(x["kind"], x["field"] or x["nodes"][0]) for x in audit["remarks"]} == {
        *((kind, "paid") for kind in ("lossy-field", "unowned-merge")),
        ("unread-field", "answer"),
        ("refired-effect", "label"),
    }
