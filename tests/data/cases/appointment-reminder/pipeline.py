"""Confirm an appointment and text the patient, never twice."""

import json
import os
from pathlib import Path
from typing import TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "appointment-33"}}
INPUT = {"appointment": "A-33", "patient": "P-12", "slot": "Tuesday morning"}
SENT = Path("sent")


class State(TypedDict, total=False):
    appointment: str
    patient: str
    slot: str
    confirmation: str
    text: str
    reminded: bool


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


def confirm_slot(state):
    body = {"appointment": state["appointment"], "slot": state["slot"]}
    return {"confirmation": post("/confirmations", body, f"confirm-{state['appointment']}")}


def word_text(state):
    return {"text": f"We will see you on {state['slot']}."}


def send_text(state):
    SENT.mkdir(exist_ok=True)
    marker = SENT / state["appointment"]
    if not marker.exists():
        marker.touch()
        body = {"patient": state["patient"], "text": state["text"]}
        post("/texts", body, f"remind-{state['appointment']}")
    return {"reminded": True}


reminder = StateGraph(State)
reminder.add_sequence([word_text, send_text])
reminder.add_edge(START, "word_text")

builder = StateGraph(State)
builder.add_sequence([confirm_slot, ("remind", reminder.compile())])
builder.add_edge(START, "confirm_slot")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
