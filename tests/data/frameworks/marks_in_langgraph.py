import sys

import shop
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from drillkit.marks import step


def node(name):
    def work(state):
        for part in ("first", "second"):
            with step(part):
                shop.post(f"/{name}/{part}", has_key="no-keys" not in sys.argv)

    return work


builder = StateGraph(dict).add_sequence([(name, node(name)) for name in ("charge", "ship")])
builder.add_edge(START, "charge")
config = {"configurable": {"thread_id": "job"}}
with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    start = None if saver.get_tuple(config) else {"order": 7}
    builder.compile(saver).invoke(start, config, durability="sync")
