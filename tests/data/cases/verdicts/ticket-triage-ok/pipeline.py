"""Acknowledge a support ticket and pick an agent for it."""

import json
import os
import random
import urllib.request
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "ticket-5521"}}
INPUT = {"ticket": 5521}
AGENTS = "ana ben cho dev eli fay gus hal ida jon kim lou max ned oli pam".split()


class State(TypedDict, total=False):
    ticket: int
    roster: list[str]
    receipt: str
    assignee: str


def post(path, body, key):
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    request = urllib.request.Request(API_URL + path, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=10) as reply:
        return json.load(reply)["id"]


def load_roster(state):
    return {"roster": AGENTS}


def acknowledge(state):
    return {
        "receipt": post("/acknowledgements", {"ticket": state["ticket"]}, f"ack-{state['ticket']}")
    }


def assign(state):
    return {"assignee": random.choice(state["roster"]) if state["roster"] else "FAILED"}


builder = StateGraph(State)
builder.add_sequence([load_roster, acknowledge, assign])
builder.add_edge(START, "load_roster")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
