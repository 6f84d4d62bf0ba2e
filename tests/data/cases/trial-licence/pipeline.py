"""Issue a 30-day trial licence, keeping progress in a plain file."""

import json
import os
import pickle
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypedDict

import requests
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "trial-alder"}}
INPUT = {"account": "alder"}


class FileSaver(BaseCheckpointSaver):
    """Keeps the latest checkpoint of each thread. An unfinished step is run again."""

    def path(self, config):
        return Path(f"{config['configurable']['thread_id']}.checkpoint")

    def get_tuple(self, config):
        if not self.path(config).exists():
            return None
        return CheckpointTuple(*pickle.loads(self.path(config).read_bytes()), None, [])

    def put(self, config, checkpoint, metadata, new_versions):
        address = {key: config["configurable"][key] for key in ("thread_id", "checkpoint_ns")}
        saved = {"configurable": {**address, "checkpoint_id": checkpoint["id"]}}
        draft = self.path(config).with_suffix(".draft")
        draft.write_bytes(pickle.dumps((saved, checkpoint, metadata)))
        draft.replace(self.path(config))
        return saved

    def put_writes(self, config, writes, task_id):
        pass


class State(TypedDict, total=False):
    account: str
    issued: float
    expires: str
    licence: str


def set_term(state):
    return {"issued": time.time(), "expires": (datetime.now(UTC) + timedelta(days=30)).isoformat()}


def issue_licence(state):
    body = {key: state[key] for key in ("account", "issued", "expires")}
    headers = {"Idempotency-Key": f"trial-{state['account']}"}
    reply = requests.post(API_URL + "/licences", json=body, headers=headers, timeout=10)
    reply.raise_for_status()
    return {"licence": reply.json()["id"]}


builder = StateGraph(State)
builder.add_sequence([set_term, issue_licence])
builder.add_edge(START, "set_term")


def main():
    saver = FileSaver()
    graph = builder.compile(checkpointer=saver)
    start = None if saver.get_tuple(CONFIG) else INPUT
    print(json.dumps(graph.invoke(start, CONFIG, durability="sync"), sort_keys=True))


if __name__ == "__main__":
    main()
