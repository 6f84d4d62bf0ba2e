"""Ship an order. One database holds the checkpoints and the business's tables."""

import json
import os
import sys
from typing import TypedDict

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, StateGraph

URL = os.environ["DATABASE_URL"]
CONFIG = {"configurable": {"thread_id": "ship-A-1042"}}
TAKE_ONE = "UPDATE stock SET on_hand = on_hand - 1 WHERE sku = %(sku)s"


class Shipping(TypedDict, total=False):
    order: str
    sku: str
    shipment: int


def faulty(state):
    with psycopg.connect(URL) as db:
        db.execute(TAKE_ONE, state)
        new = db.execute("INSERT INTO shipments (order_id) VALUES (%(order)s) RETURNING id", state)
        return {"shipment": new.fetchone()[0]}


def repaired(state):
    insert = "INSERT INTO shipments (order_id, request) VALUES (%(order)s, %(order)s)"
    with psycopg.connect(URL) as db:
        if db.execute(insert + " ON CONFLICT DO NOTHING", state).rowcount:
            db.execute(TAKE_ONE, state)
        found = db.execute("SELECT id FROM shipments WHERE request = %(order)s", state)
        return {"shipment": found.fetchone()[0]}


builder = StateGraph(Shipping).add_edge(START, "ship")
builder.add_node("ship", {"faulty": faulty, "repaired": repaired}[sys.argv[1]])

with PostgresSaver.from_conn_string(URL) as saver:
    saver.setup()
    start = None if saver.get_tuple(CONFIG) else {"order": "A-1042", "sku": "lamp"}
    print(json.dumps(builder.compile(saver).invoke(start, CONFIG, durability="sync")))
