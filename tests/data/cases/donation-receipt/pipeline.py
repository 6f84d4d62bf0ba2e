"""Collect a pledged donation and issue its receipt."""

import json
import os
import uuid
from typing import TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": str(uuid.uuid4())}}
INPUT = {"donor": "D-19", "cents": 2500}


class State(TypedDict, total=False):
    donor: str
    cents: int
    donation: str
    receipt: str


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


def step_key(config, step):
    return f"{config['configurable']['thread_id']}-{step}"


def collect_pledge(state, config):
    body = {"donor": state["donor"], "cents": state["cents"]}
    return {"donation": post("/donations", body, step_key(config, "collect"))}


def issue_receipt(state, config):
    body = {"donor": state["donor"], "donation": state["donation"]}
    return {"receipt": post("/receipts", body, step_key(config, "receipt"))}


builder = StateGraph(State)
builder.add_sequence([collect_pledge, issue_receipt])
builder.add_edge(START, "collect_pledge")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
