"""Anchors the notes in use, and asks the vectors themselves who built them."""

import index
from agents import CONFIG, DAYS, JOB, RATE, Complaint, ask, pay
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from drillkit.guard import Model, Setup, inspect_index
from drillkit.guard.langgraph import Guard, GuardRecord

guard = Guard("complaints", Setup(Model("assistant"), [DAYS, RATE], embeddings=index.EMBEDDER))


class State(Complaint):
    drillkit_guard: GuardRecord


def notes_for(state):
    return guard.record.recall(lambda: index.search(state["complaint"]), index.fetch)


@guard.node
def assess(state):
    return {"days": ask(DAYS, notes_for(state))}


@guard.node
def price(state):
    return {"cents": state["days"] * ask(RATE, notes_for(state))}


index.open_index()
rows = [(index.NOTES[name], vector) for name, vector in index.vectors().items()]
if not inspect_index(rows, index.embed).is_current:
    index.add(index.NOTES)

builder = StateGraph(State)
builder.add_sequence([assess, price, pay]).add_edge(START, "assess")

with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    guard.run(builder.compile(saver), JOB, CONFIG)
