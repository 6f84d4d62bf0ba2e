"""Register the hash of a password-reset token, and send the user the link."""

import hashlib
import json
import os
import secrets
import urllib.request
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "reset-u204"}}
INPUT = {"user": "u204"}


class State(TypedDict, total=False):
    user: str
    token: str
    token_hash: str
    link: str


def post(path, body, key):
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    request = urllib.request.Request(API_URL + path, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=10) as reply:
        return json.load(reply)["id"]


def hash_token(state):
    token = secrets.token_hex(16)
    return {"token": token, "token_hash": hashlib.sha256(token.encode()).hexdigest()}


def register(state):
    post(
        "/reset-tokens",
        {"user": state["user"], "sha256": state["token_hash"]},
        f"reset-{state['user']}",
    )
    return {}


def write_link(state):
    return {"link": f"https://app.example.com/reset/{state['token']}"}


def notify(state):
    post("/messages", {"user": state["user"], "link": state["link"]}, f"link-{state['user']}")
    return {}


builder = StateGraph(State)
builder.add_sequence([hash_token, register, write_link, notify])
builder.add_edge(START, "hash_token")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
