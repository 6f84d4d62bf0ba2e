"""Checks messages, goals and held resources against the model, and restarts if they misfit."""

import os
from functools import partial

from agents import (
    CONFIG,
    JOB,
    MODEL,
    PROMPTS,
    TOOLS,
    Trip,
    book_trip,
    choose_hotel,
    post,
    research_flights,
    research_hotels,
)
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from drillkit.guard import Model, Setup
from drillkit.guard.langgraph import Guard, GuardRecord

model = Model(MODEL, context_tokens=int(os.environ["CONTEXT_TOKENS"]))
guard = Guard("travel", Setup(model, list(PROMPTS.values()), TOOLS), on_misfit="restart")


class State(Trip):
    drillkit_guard: GuardRecord


@guard.node
def hold_seat(state):
    seat = guard.effect("seat", {"trip": state["trip"]}, partial(post, "/seat-holds")).result
    guard.record.acquired("seat", seat, tool="book_trip")
    guard.record.progress("hold a seat", "done")
    guard.record.goal("book", after=["hold a seat"], needs=["book_trip"])
    return {"seat": seat}


builder = StateGraph(State)
builder.add_sequence([hold_seat, research_flights, research_hotels, choose_hotel, book_trip])
builder.add_edge(START, "hold_seat")

with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    guard.run(builder.compile(saver), JOB, CONFIG)
