"""Draft a letter, and send it in the next step."""

import json
import os
import sys
from pathlib import Path

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

CONFIG = {"configurable": {"thread_id": "A-1042"}}
FOLDER = Path({"faulty": "scratch", "repaired": "data"}[sys.argv[1]])


def draft(state):
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "letter.txt").write_text(f"Order {state['order']} is on its way.")


def send(state):
    letter, headers = (FOLDER / "letter.txt").read_text(), {"Idempotency-Key": state["order"]}
    requests.post(os.environ["POST_URL"], json={"text": letter}, headers=headers).raise_for_status()


Path("data").mkdir(exist_ok=True)
builder = StateGraph(dict).add_sequence([draft, send]).add_edge(START, "draft")
with SqliteSaver.from_conn_string("data/checkpoints.db") as saver:
    start = None if saver.get_tuple(CONFIG) else {"order": "A-1042"}
    print(json.dumps(builder.compile(saver).invoke(start, CONFIG, durability="sync")))
