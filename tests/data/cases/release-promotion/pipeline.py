"""Stage a release, pause for sign-off, then promote it."""

import json
import os
from typing import TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "release-search"}}
INPUT = {"service": "search", "version": "4.2.0"}


class State(TypedDict, total=False):
    service: str
    version: str
    staging: str
    production: str


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


def deploy(state, environment):
    body = {"service": state["service"], "version": state["version"], "to": environment}
    return post("/deployments", body, "-".join(body.values()))


def stage(state):
    return {"staging": deploy(state, "staging")}


def promote(state):
    return {"production": deploy(state, "production")}


def sign_off(state):
    post("/sign-offs", {"deployment": state["staging"]}, f"sign-off-{state['staging']}")


builder = StateGraph(State)
builder.add_sequence([stage, promote])
builder.add_edge(START, "stage")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver, interrupt_before=["promote"])
        if not saver.get_tuple(CONFIG):
            graph.invoke(INPUT, CONFIG, durability="sync")
        while (snapshot := graph.get_state(CONFIG)).tasks:
            if snapshot.next == ("promote",):
                sign_off(snapshot.values)
            graph.invoke(None, CONFIG, durability="sync")
    print(json.dumps(snapshot.values, sort_keys=True))


if __name__ == "__main__":
    main()
