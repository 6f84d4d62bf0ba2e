"""Pay a claim once a manager has approved it. The manager may click twice."""

import os

import requests
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

URL = os.environ["BOOKS_URL"] + "/payouts"


def build(has_key):
    def pay(claim):
        if interrupt("Pay this claim?") and not requests.get(URL, params=claim).json():
            headers = {"Idempotency-Key": f"pay-{claim['claim']}"} if has_key else {}
            requests.post(URL, json=claim, headers=headers).raise_for_status()

    return StateGraph(dict).add_node(pay).add_edge(START, "pay")


faulty, repaired = build(has_key=False), build(has_key=True)
