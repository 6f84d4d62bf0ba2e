"""Make sure that a project has its build webhook."""

import json
import os
from typing import TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "webhook-atlas"}}
INPUT = {"project": "atlas", "receiver": "builds.example.com"}


class State(TypedDict, total=False):
    project: str
    receiver: str
    callback: str
    webhook: str


def call(method, path, body=None):
    reply = requests.request(method, API_URL + path, json=body, timeout=10)
    reply.raise_for_status()
    return reply.json()


def choose_callback(state):
    return {"callback": f"https://{state['receiver']}/hooks/{state['project']}"}


def ensure_webhook(state):
    path = f"/projects/{state['project']}/webhooks"
    for webhook in call("GET", path).get("items", []):
        if webhook["url"] == state["callback"]:
            return {"webhook": webhook["id"]}
    return {"webhook": call("POST", path, {"url": state["callback"], "events": ["push"]})["id"]}


builder = StateGraph(State)
builder.add_sequence([choose_callback, ensure_webhook])
builder.add_edge(START, "choose_callback")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
