"""Raise an invoice for an order, unless it has one."""

import os

import requests
from langgraph.graph import START, StateGraph

URL = os.environ["BOOKS_URL"] + "/invoices"


def build(has_key):
    def invoice(order):
        if not requests.get(URL, params=order).json():
            headers = {"Idempotency-Key": f"invoice-{order['order']}"} if has_key else {}
            requests.post(URL, json=order, headers=headers).raise_for_status()

    return StateGraph(dict).add_node(invoice).add_edge(START, "invoice")


faulty, repaired = build(has_key=False), build(has_key=True)
