"""Takes the messages for the state, and hands them to whichever model runs."""

from agents import (
    CONFIG,
    JOB,
    Trip,
    book_trip,
    choose_hotel,
    post,
    research_flights,
    research_hotels,
)
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph


def hold_seat(state):
    return {"seat": post("/seat-holds", {"trip": state["trip"]}, f"seat-{state['trip']}")}


builder = StateGraph(Trip)
builder.add_sequence([hold_seat, research_flights, research_hotels, choose_hotel, book_trip])
builder.add_edge(START, "hold_seat")

with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    start = None if saver.get_tuple(CONFIG) else JOB
    builder.compile(saver).invoke(start, CONFIG, durability="sync")
