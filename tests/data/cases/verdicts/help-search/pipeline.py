"""Answer a question with the best help article."""

import json
import os
import urllib.request
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "question-93"}}
INPUT = {"question": 93, "text": "Reset Password"}


class State(TypedDict, total=False):
    question: int
    text: str
    article: str
    reply: str


def post(path, body, key):
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    request = urllib.request.Request(API_URL + path, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=10) as reply:
        return json.load(reply)["id"]


def clean(state):
    return {"text": state["text"].lower()}


def search(state):
    query = json.dumps({"query": {"match": {"body": state["text"]}}, "size": 1}).encode()
    request = urllib.request.Request(
        API_URL + "/help/_search", query, {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request, timeout=10) as reply:
        return {"article": json.load(reply)["hits"]["hits"][0]["_id"]}


def answer(state):
    return {"reply": post("/replies", {"article": state["article"]}, f"reply-{state['question']}")}


builder = StateGraph(State)
builder.add_sequence([clean, search, answer])
builder.add_edge(START, "clean")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    main()
