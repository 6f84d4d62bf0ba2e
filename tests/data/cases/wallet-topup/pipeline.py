"""Top up a wallet from the card on file."""

import json
import os
import uuid
from typing import TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "topup-204"}}
INPUT = {"wallet": "W-204", "cents": 5000, "balance": 320}


class State(TypedDict, total=False):
    wallet: str
    cents: int
    balance: int
    attempt: str
    charge: str


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


def open_attempt(state):
    return {"attempt": str(uuid.uuid4())}


def charge_card(state):
    body = {"wallet": state["wallet"], "cents": state["cents"]}
    return {"charge": post("/charges", body, state["attempt"])}


def credit_wallet(state):
    return {"balance": state["balance"] + state["cents"]}


builder = StateGraph(State)
builder.add_sequence([open_attempt, charge_card, credit_wallet])
builder.add_edge(START, "open_attempt")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG)
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
