"""Bill an estimate from the average use of the last three months."""

import json
import os
from collections import deque
from typing import TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "meter-808"}}
INPUT = {"meter": "M-808", "history": [520, 480, 310, 290], "latest": 240}


class State(TypedDict, total=False):
    meter: str
    history: list[int]
    latest: int
    window: deque[int]
    estimate: int
    bill: str


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


def load_window(state):
    return {"window": deque(state["history"], maxlen=3)}


def estimate_use(state):
    window = state["window"].copy()
    window.append(state["latest"])
    return {"estimate": sum(window) // len(window)}


def send_bill(state):
    body = {"meter": state["meter"], "kwh": state["estimate"]}
    return {"bill": post("/bills", body, f"estimate-{state['meter']}")}


builder = StateGraph(State)
builder.add_sequence([load_window, estimate_use, send_bill])
builder.add_edge(START, "load_window")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps({"estimate": result["estimate"], "bill": result["bill"]}))


if __name__ == "__main__":
    main()
