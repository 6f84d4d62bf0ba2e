"""Answer a question, and feed the words to the browser through a Redis list as they come."""

import json
import os
from typing import TypedDict

import redis
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from openai import OpenAI

CONFIG = {"configurable": {"thread_id": "chat-5"}}
INPUT = {"question": "When does my parcel arrive?"}
FEED = "feed:chat-5"

cache = redis.Redis.from_url(os.environ["REDIS_URL"])


class State(TypedDict, total=False):
    question: str
    answer: str


def answer(state):
    messages = [{"role": "user", "content": state["question"]}]
    text = ""
    for chunk in OpenAI().chat.completions.create(
        model="assistant", messages=messages, stream=True
    ):
        if chunk.choices and (piece := chunk.choices[0].delta.content):
            cache.rpush(FEED, piece)
            text += piece
    return {"answer": text}


builder = StateGraph(State)
builder.add_node(answer)
builder.add_edge(START, "answer")

if __name__ == "__main__":
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        result = graph.invoke(None if saver.get_tuple(CONFIG) else INPUT, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))
