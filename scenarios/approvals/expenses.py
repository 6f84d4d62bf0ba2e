"""Pay an expense claim once a manager has approved it."""

import os
from typing import TypedDict

import requests
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class Claim(TypedDict, total=False):
    claim: str
    cents: int
    approved: bool


def post(path, body, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    requests.post(os.environ["BOOKS_URL"] + path, json=body, headers=headers).raise_for_status()


def ask(state):
    (decision,) = interrupt([{"action": "pay", "cents": state["cents"]}])
    return {"approved": decision["type"] == "accept"}


def reserve_and_ask(state):
    post("/reservations", {"cents": state["cents"]})
    return ask(state)


def reserve(state):
    post("/reservations", {"cents": state["cents"]}, f"reserve-{state['claim']}")


def pay(state):
    if state["approved"]:
        post("/payouts", {"cents": state["cents"]}, f"pay-{state['claim']}")


faulty = StateGraph(Claim).add_sequence([reserve_and_ask, pay]).add_edge(START, "reserve_and_ask")
repaired = StateGraph(Claim).add_sequence([reserve, ask, pay]).add_edge(START, "reserve")
