"""Snapshot a volume and copy it off site. After a crash, run with --resume."""

import argparse
import json
import os
from typing import TypedDict

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "backup-monday"}}
INPUT = {"volume": "orders", "slot": "monday"}


class State(TypedDict, total=False):
    volume: str
    slot: str
    snapshot: str
    copy: str


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


def take_snapshot(state):
    body = {"volume": state["volume"], "slot": state["slot"]}
    return {"snapshot": post("/snapshots", body, f"{state['volume']}-{state['slot']}")}


def copy_off_site(state):
    body = {"snapshot": state["snapshot"], "region": "west"}
    return {"copy": post("/copies", body, f"copy-{state['snapshot']}")}


builder = StateGraph(State)
builder.add_sequence([take_snapshot, copy_off_site])
builder.add_edge(START, "take_snapshot")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resume", action="store_true")
    start = None if parser.parse_args().resume else INPUT
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        result = builder.compile(checkpointer=saver).invoke(start, CONFIG)
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
