"""Reserve stock and ship it, in a worker that shuts down when a deploy tells it to."""

import contextlib
import json
import os
import signal
import sys

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.errors import GraphDrained
from langgraph.graph import START, StateGraph
from langgraph.runtime import RunControl

ORDER = "A-1042"
CONFIG = {"configurable": {"thread_id": ORDER}}
control = RunControl()


def post(path):
    headers = {"Idempotency-Key": path + ORDER}
    reply = requests.post(os.environ["STOCK_URL"] + path, json={"order": ORDER}, headers=headers)
    reply.raise_for_status()
    return reply.json()["id"]


def reserve(state):
    return state | {"reservation": post("/reservations")}


def ship(state):
    return state | {"shipment": post("/shipments")}


def faulty(*_):
    """Gives the stock back, although the next worker carries on from the checkpoint."""
    post("/releases")
    sys.exit()


def repaired(*_):
    control.request_drain()


signal.signal(signal.SIGTERM, {"faulty": faulty, "repaired": repaired}[sys.argv[1]])
builder = StateGraph(dict).add_sequence([reserve, ship]).add_edge(START, "reserve")
with SqliteSaver.from_conn_string("checkpoints.db") as saver, contextlib.suppress(GraphDrained):
    start = None if saver.get_tuple(CONFIG) else {"order": ORDER}
    result = builder.compile(saver).invoke(start, CONFIG, durability="sync", control=control)
    print(json.dumps(result))
