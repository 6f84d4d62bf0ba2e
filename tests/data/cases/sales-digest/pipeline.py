"""File the day's sales report and announce it in the team chat."""

import json
import os
from typing import TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "digest-friday"}}
INPUT = {"day": "friday", "sales": [4200, 1850, 12900]}


class State(TypedDict, total=False):
    day: str
    sales: list[int]
    total: int
    report: str


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


def total_sales(state):
    return {"total": sum(state["sales"])}


def file_report(state):
    body = {"day": state["day"], "cents": state["total"]}
    return {"report": post("/reports", body, f"sales-{state['day']}")}


def announce(result):
    text = f"Sales on {result['day']} came to {result['total']} cents."
    requests.post(API_URL + "/chat", json={"text": text}, timeout=10).raise_for_status()


builder = StateGraph(State)
builder.add_sequence([total_sales, file_report])
builder.add_edge(START, "total_sales")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    announce(result)
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
