"""Invoice a sale and report its tax in the way that the region asks for."""

import json
import os
import urllib.request
from pathlib import Path
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

REPORTS = {"us": "record_sales_tax", "uk": "record_vat", "it": "file_e_invoice"}
CONFIG = {"configurable": {"thread_id": "sale-2210"}}
INPUT = {"sale": "S-2210", "cents": 48000}


class State(TypedDict, total=False):
    sale: str
    cents: int
    invoice: str
    reported: bool


def post(path, body, key):
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    url = os.environ["API_URL"] + path
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=30) as reply:
        return json.load(reply)["id"]


def issue_invoice(state):
    body = {"sale": state["sale"], "cents": state["cents"]}
    return {"invoice": post("/invoices", body, f"invoice-{state['sale']}")}


def record_sales_tax(state):
    post("/sales-tax", {"invoice": state["invoice"], "percent": 7}, f"tax-{state['sale']}")
    return {"reported": True}


def record_vat(state):
    post("/vat", {"invoice": state["invoice"], "percent": 20}, f"vat-{state['sale']}")
    return {"reported": True}


def file_e_invoice(state):
    filed = Path(f"{state['sale']}.filed")
    if not filed.exists():
        post("/filings", {"invoice": state["invoice"], "percent": 22}, f"file-{state['sale']}")
        filed.touch()
    return {"reported": True}


def by_region(state):
    return REPORTS[os.environ["REGION"]]


builder = StateGraph(State)
for node in [issue_invoice, record_sales_tax, record_vat, file_e_invoice]:
    builder.add_node(node)
builder.add_edge(START, "issue_invoice")
builder.add_conditional_edges("issue_invoice", by_region, list(REPORTS.values()))


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
