"""Sign in to the accounting service and file an invoice."""

import json
import os
import urllib.parse
import urllib.request
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "invoice-772"}}
INPUT = {"invoice": 772, "net": 10000}


class State(TypedDict, total=False):
    invoice: int
    net: int
    gross: int
    filed: str
    status: str


def access_token():
    form = urllib.parse.urlencode({"grant_type": "client_credentials", "client_id": "billing"})
    with urllib.request.urlopen(API_URL + "/oauth/token", form.encode(), timeout=10) as reply:
        return json.load(reply)["access_token"]


def add_tax(state):
    return {"gross": state["net"] * 119 // 100}


def file_invoice(state):
    headers = {
        "Authorization": f"Bearer {access_token()}",
        "Content-Type": "application/json",
        "Idempotency-Key": f"invoice-{state['invoice']}",
    }
    body = json.dumps({"gross": state["gross"]}).encode()
    with urllib.request.urlopen(
        urllib.request.Request(API_URL + "/invoices", body, headers)
    ) as reply:
        return {"filed": json.load(reply)["id"]}


def finish(state):
    return {"status": "filed"}


builder = StateGraph(State)
builder.add_sequence([add_tax, file_invoice, finish])
builder.add_edge(START, "add_tax")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
