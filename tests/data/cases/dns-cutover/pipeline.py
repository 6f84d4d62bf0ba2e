"""Point a site at its new server and retire the old record."""

import json
import os
from typing import TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "cutover-shop"}}
INPUT = {"zone": "example.com", "old": "blue", "new": "green", "address": "192.0.2.40"}


class State(TypedDict, total=False):
    zone: str
    old: str
    new: str
    address: str
    stage: str


def change(method, zone, name, record=None):
    url = f"{API_URL}/zones/{zone}/records/{name}"
    requests.request(method, url, json=record, timeout=10).raise_for_status()


def publish_host(state):
    change("PUT", state["zone"], state["new"], {"type": "A", "value": state["address"]})
    return {"stage": "published"}


def switch_alias(state):
    change("PUT", state["zone"], "shop", {"type": "CNAME", "value": state["new"]})
    return {"stage": "switched"}


def retire_host(state):
    change("DELETE", state["zone"], state["old"])
    return {"stage": "retired"}


builder = StateGraph(State)
builder.add_sequence([publish_host, switch_alias, retire_host])
builder.add_edge(START, "publish_host")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="exit")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
