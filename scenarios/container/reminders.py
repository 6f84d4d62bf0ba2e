"""Send a reminder once, with Redis as the record of what was sent."""

import os
from typing import TypedDict

import redis
import requests
from langgraph.graph import START, StateGraph

sent = redis.Redis("redis.test", 6379)


class Reminder(TypedDict):
    invoice: str


def send(invoice):
    url = f"{os.environ['SMS_URL']}/messages"
    requests.post(url, json={"invoice": invoice}, headers={"Idempotency-Key": invoice})


def mark_then_send(state):
    if sent.set(state["invoice"], 1, nx=True):
        send(state["invoice"])


def send_then_mark(state):
    if not sent.exists(state["invoice"]):
        send(state["invoice"])
        sent.set(state["invoice"], 1)


faulty = StateGraph(Reminder).add_node("remind", mark_then_send).add_edge(START, "remind")
repaired = StateGraph(Reminder).add_node("remind", send_then_mark).add_edge(START, "remind")
