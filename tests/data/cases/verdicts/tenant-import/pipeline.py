"""Add a contact to one tenant of a shared CRM."""

import json
import os
import urllib.request
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "import-acme-9"}}
INPUT = {"tenant": "acme", "email": " Ida@Example.com "}
session = {"tenant": "default"}


class State(TypedDict, total=False):
    tenant: str
    email: str
    contact: str


def select_tenant(state):
    session["tenant"] = state["tenant"]
    return {}


def normalise(state):
    return {"email": state["email"].strip().lower()}


def create_contact(state):
    headers = {
        "Content-Type": "application/json",
        "Idempotency-Key": f"contact-{state['email']}",
        "X-Tenant-ID": session["tenant"],
    }
    body = json.dumps({"email": state["email"]}).encode()
    with urllib.request.urlopen(
        urllib.request.Request(API_URL + "/contacts", body, headers)
    ) as reply:
        return {"contact": json.load(reply)["id"]}


builder = StateGraph(State)
builder.add_sequence([select_tenant, normalise, create_contact])
builder.add_edge(START, "select_tenant")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
