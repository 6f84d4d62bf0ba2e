"""Logs why each call is made, and holds a run that a new model reads otherwise."""

import sys

from agents import ASSESS, AUDIT, CONFIG, JOB, MODEL, TOOLS, Case, ask, propose, set_credit
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from drillkit.guard import Held, Model, Setup
from drillkit.guard.langgraph import Guard, GuardRecord

HELD_STATUS = 75


def summarise(state):
    return ask("Sum up what the customer gets, and why.", state["notes"]).content


guard = Guard("goodwill", Setup(Model(MODEL), [ASSESS, AUDIT], TOOLS), summarise=summarise)


class State(Case):
    drillkit_guard: GuardRecord


def logged(state, proposal):
    guard.record.reason("set_credit", {"cents": proposal["cents"]}, proposal["notes"][0])
    guard.record.summary(summarise({"notes": state["notes"] + proposal["notes"]}))
    return proposal


@guard.node
def assess(state):
    return logged(state, propose(ASSESS, state))


@guard.node
def audit(state):
    return logged(state, propose(AUDIT, state))


builder = StateGraph(State)
builder.add_sequence([assess, set_credit, audit, ("confirm_credit", set_credit)])
builder.add_edge(START, "assess")

with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    try:
        guard.run(builder.compile(saver), JOB, CONFIG)
    except Held as held:
        print(held, file=sys.stderr)
        sys.exit(HELD_STATUS)
