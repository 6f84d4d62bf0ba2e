"""Set up a tenant's database and bucket side by side, then switch it on."""

import json
import operator
import os
import secrets
from typing import Annotated, TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "tenant-birch"}}
INPUT = {"tenant": "birch"}


class Resources(TypedDict, total=False):
    resources: Annotated[dict[str, str], operator.or_]


class State(Resources, total=False):
    tenant: str
    activation: str


class Job(State, total=False):
    handle: str


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


def provisioner(kind):
    def pick_handle(job):
        return {"handle": secrets.token_urlsafe(16)}

    def create(job):
        body = {"tenant": job["tenant"], "handle": job["handle"]}
        return {"resources": {kind: post(f"/{kind}s", body, job["handle"])}}

    steps = StateGraph(Job, output_schema=Resources)
    steps.add_sequence([pick_handle, create])
    steps.add_edge(START, "pick_handle")
    return steps.compile()


def activate(state):
    body = {"tenant": state["tenant"], **dict(sorted(state["resources"].items()))}
    return {"activation": post("/activations", body, f"activate-{state['tenant']}")}


builder = StateGraph(State)
builder.add_node(activate)
for kind in ("database", "bucket"):
    builder.add_node(kind, provisioner(kind))
    builder.add_edge(START, kind)
builder.add_edge(["database", "bucket"], "activate")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
