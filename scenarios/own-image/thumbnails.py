"""List the thumbnails of a batch in a file."""

import json
import os
import sys

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

MODE = {"faulty": "a", "repaired": "w"}[sys.argv[1]]
CONFIG = {"configurable": {"thread_id": "batch-1"}}


def write_index(state):
    with open("out/index.txt", MODE) as index:
        index.writelines(f"{name}.small.png\n" for name in state["images"])
    return state | {"written_by": os.getuid()}


builder = StateGraph(dict).add_node(write_index).add_edge(START, "write_index")
with SqliteSaver.from_conn_string(os.environ["CHECKPOINTS"]) as saver:
    start = None if saver.get_tuple(CONFIG) else {"images": ["lamp", "desk"]}
    print(json.dumps(builder.compile(saver).invoke(start, CONFIG, durability="sync")))
