"""Small graphs to audit."""

import json
import textwrap

from drilling import graph_project

_PREAMBLE = """\
import operator
from typing import Annotated, Any, TypedDict
from langgraph.graph import END
from langgraph.types import Command, Send, interrupt

def chain(state, *nodes, **options):
    builder = StateGraph(state, **options).add_sequence(nodes)
    return builder.add_edge(START, nodes[0].__name__)

def side_by_side(state, **nodes):
    builder = StateGraph(state)
    for name, node in nodes.items():
        builder.add_node(name, node).add_edge(START, name)
    return builder

"""


def planted(folder, program, given=None, target=None, **keys):
    """A project whose `graph` starts on `given`."""
    head, body = _PREAMBLE, textwrap.dedent(program)
    target = {"input": given or {"step": 0}} | (target or {})
    return graph_project(folder, head + body, target, **keys)


def audit_of(done):
    return json.loads((done.out / "audit.json").read_text())


def remarks(done, kind):
    """Those of one kind, by field."""
    return {x["field"]: x for x in audit_of(done)["remarks"] if x["kind"] == kind}


def causes(done, kind):
    return {field: remark["cause"] for field, remark in remarks(done, kind).items()}


def not_audited(done):
    return {kind for gap in audit_of(done)["gaps"] for kind in gap["kinds"]}
