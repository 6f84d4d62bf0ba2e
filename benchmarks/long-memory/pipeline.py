"""A loop of STEPS steps, each of which adds 10 kB to the state. It prints its own peak memory."""

import operator
import os
import resource
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph

STEPS = int(os.environ["STEPS"])


class LatestOnly(InMemorySaver):
    """Serialises every checkpoint. Keeping them all would take 5 GB at 1,000 steps."""

    def put(self, *args, **options):
        self.blobs.clear()
        return super().put(*args, **options)


class State(TypedDict):
    step: int
    notes: Annotated[list[dict], operator.add]


def work(state):
    step = state["step"] + 1
    return {"step": step, "notes": [{"step": step, "text": f"note {step:04} " * 1000}]}


builder = StateGraph(State).add_node(work).add_edge(START, "work")
builder.add_conditional_edges("work", lambda state: "work" if state["step"] < STEPS else END)
config = {"configurable": {"thread_id": "notes"}, "recursion_limit": STEPS + 10}
builder.compile(checkpointer=LatestOnly()).invoke({"step": 0}, config, durability="sync")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024, file=sys.stderr)
