"""Trusts that an idempotent call can always be repeated."""

from agents import ASSESS, AUDIT, CONFIG, JOB, Case, propose, set_credit
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph


def assess(state):
    return propose(ASSESS, state)


def audit(state):
    return propose(AUDIT, state)


builder = StateGraph(Case)
builder.add_sequence([assess, set_credit, audit, ("confirm_credit", set_credit)])
builder.add_edge(START, "assess")

with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    start = None if saver.get_tuple(CONFIG) else JOB
    builder.compile(saver).invoke(start, CONFIG, durability="sync")
