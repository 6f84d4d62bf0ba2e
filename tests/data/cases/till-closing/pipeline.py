"""Bank a till's takings and enter them in the cash book."""

import csv
import json
import os
from pathlib import Path
from typing import TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "till-3-saturday"}}
INPUT = {"till": "till-3", "day": "saturday", "counted": 84350, "opening": 10000}
CASH_BOOK = Path("out/cash-book.csv")


class State(TypedDict, total=False):
    till: str
    day: str
    counted: int
    opening: int
    takings: int
    deposit: str
    entered: bool


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


def bank_takings(state):
    takings = state["counted"] - state["opening"]
    body = {"till": state["till"], "cents": takings}
    deposit = post("/deposits", body, f"{state['till']}-{state['day']}")
    return {"takings": takings, "deposit": deposit}


def enter_in_book(state):
    CASH_BOOK.parent.mkdir(exist_ok=True)
    with CASH_BOOK.open("a", newline="") as book:
        csv.writer(book).writerow(state[key] for key in ("day", "till", "takings", "deposit"))
    return {"entered": True}


builder = StateGraph(State)
builder.add_sequence([bank_takings, enter_in_book])
builder.add_edge(START, "bank_takings")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
