"""Buy a label for each parcel and hand the carrier a manifest."""

import json
import operator
import os
import subprocess
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "collection-17"}}
INPUT = {"collection": "C-17", "grams": {"books": 2400, "lamp": 1300, "mugs": 900}}


class State(TypedDict, total=False):
    collection: str
    grams: dict[str, int]
    labels: Annotated[dict[str, str], operator.or_]
    manifest: str


def post(path, body, key):
    command = ["curl", "--silent", "--show-error", "--fail", "--max-time", "10"]
    command += ["-H", "Content-Type: application/json", "-H", f"Idempotency-Key: {key}"]
    command += ["--data", json.dumps(body), API_URL + path]
    return json.loads(subprocess.check_output(command))["id"]


def each_parcel(state):
    return [
        Send("buy_label", {"collection": state["collection"], "parcel": parcel, "grams": grams})
        for parcel, grams in state["grams"].items()
    ]


def buy_label(order):
    label = post("/labels", order, f"{order['collection']}-{order['parcel']}")
    return {"labels": {label: order["parcel"]}}


def close_manifest(state):
    body = {"collection": state["collection"], "labels": sorted(state["labels"])}
    return {"manifest": post("/manifests", body, f"{state['collection']}-manifest")}


builder = StateGraph(State)
builder.add_sequence([buy_label, close_manifest])
builder.add_conditional_edges(START, each_parcel, ["buy_label"])


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
