"""Raise an invoice at the current tax rate and mail it."""

import json
import os
import smtplib
from email.message import EmailMessage
from typing import TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "invoice-2207"}}
INPUT = {"number": "INV-2207", "email": "accounts@example.com", "net": 48000}
RETRY = RetryPolicy(max_attempts=2, initial_interval=0.01, jitter=False, retry_on=LookupError)
STANDARD_PERCENT = 20


class State(TypedDict, total=False):
    number: str
    email: str
    net: int
    gross: int
    invoice: str
    mailed: bool


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


def add_tax(state, runtime):
    rate = requests.get(API_URL + "/tax-rate", timeout=10).json()
    if "percent" not in rate and runtime.execution_info.node_attempt < RETRY.max_attempts:
        raise LookupError("no rate published yet")
    return {"gross": state["net"] * (100 + rate.get("percent", STANDARD_PERCENT)) // 100}


def raise_invoice(state):
    body = {"number": state["number"], "cents": state["gross"]}
    return {"invoice": post("/invoices", body, state["number"])}


def mail_invoice(state):
    message = EmailMessage()
    message["From"] = "billing@example.com"
    message["To"] = state["email"]
    message["Subject"] = f"Invoice {state['number']}"
    message.set_content(f"Please pay {state['gross']} cents.\nQuote {state['invoice']}.")
    with smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"]), "localhost") as smtp:
        smtp.send_message(message)
    return {"mailed": True}


builder = StateGraph(State)
builder.add_node(add_tax, retry_policy=RETRY)
builder.add_sequence([raise_invoice, mail_invoice])
builder.add_edge(START, "add_tax")
builder.add_edge("add_tax", "raise_invoice")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG)
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
