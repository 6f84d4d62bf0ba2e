"""Make a transfer unless it is there, and try again if the connection drops."""

import os

import requests
import tenacity
from langgraph.graph import START, StateGraph

URL = os.environ["BOOKS_URL"] + "/transfers"
retried = tenacity.retry(stop=tenacity.stop_after_attempt(3))


def build(has_key):
    def transfer(order):
        if not requests.get(URL, params=order).json():
            headers = {"Idempotency-Key": f"transfer-{order['order']}"} if has_key else {}
            retried(requests.post)(URL, json=order, headers=headers).raise_for_status()

    return StateGraph(dict).add_node(transfer).add_edge(START, "transfer")


faulty, repaired = build(has_key=False), build(has_key=True)
