"""Store a patient's record in the region where it has to stay."""

import json
import urllib.request
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

CONFIG = {"configurable": {"thread_id": "patient-17"}}
INPUT = {"patient": 17, "country": "DE"}


class State(TypedDict, total=False):
    patient: int
    country: str
    region: str
    record: dict
    stored: str


def post(region, path, body, key):
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    url = f"http://{region}.records.test{path}"
    with urllib.request.urlopen(
        urllib.request.Request(url, json.dumps(body).encode(), headers)
    ) as reply:
        return json.load(reply)["id"]


def choose_region(state):
    return {"region": "eu" if state["country"] in ("DE", "FR") else "us"}


def build_record(state):
    return {"record": {"patient": state["patient"], "blood_group": "A+"}}


def store_record(state):
    return {
        "stored": post(state["region"], "/records", state["record"], f"record-{state['patient']}")
    }


builder = StateGraph(State)
builder.add_sequence([choose_region, build_record, store_record])
builder.add_edge(START, "choose_region")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
