"""Pay the week's wages, one transfer at a time."""

import json
import operator
import os
import time
from typing import Annotated, TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "payroll-week-12"}, "max_concurrency": 1}
INPUT = {"hours": {"ana": 38, "bo": 20, "cy": 31}}
HOURLY_CENTS = 2200


class State(TypedDict, total=False):
    hours: dict[str, int]
    transfers: Annotated[dict[str, str], operator.or_]
    paid: int


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


def each_employee(state):
    return [
        Send("pay_wage", {"employee": employee, "cents": hours * HOURLY_CENTS})
        for employee, hours in state["hours"].items()
    ]


def pay_wage(wage):
    key = f"wage-{wage['employee']}-{int(time.time())}"
    return {"transfers": {wage["employee"]: post("/transfers", wage, key)}}


def close_run(state):
    return {"paid": len(state["transfers"])}


builder = StateGraph(State)
builder.add_sequence([pay_wage, close_run])
builder.add_conditional_edges(START, each_employee, ["pay_wage"])


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
