"""What the guard adds to a step. Run it with `make bench-guard`."""

import statistics
import tempfile
import time
from pathlib import Path
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

from drillkit.guard import Model, Setup
from drillkit.guard.langgraph import Guard, GuardRecord

ROUNDS = 9


class Plain(TypedDict):
    step: int


class Guarded(Plain):
    drillkit_guard: GuardRecord


def seconds(steps, guard):
    def plain(state):
        return {"step": state["step"] + 1}

    def recording(state):
        step = state["step"]
        guard.record.decided(f"amount {step % 10}", step)
        guard.record.reason("pay", {"line": step}, "The invoice has this line.")
        guard.record.manifest()
        guard.key(("pay", step))
        return plain(state)

    builder = StateGraph(Guarded if guard else Plain).add_edge(START, "work")
    builder.add_node("work", guard.node(recording) if guard else plain)
    builder.add_conditional_edges("work", lambda state: "work" if state["step"] < steps else END)
    config = {"configurable": {"thread_id": "job"}, "recursion_limit": steps + 10}
    with SqliteSaver.from_conn_string(":memory:") as saver:
        graph, began = builder.compile(saver), time.perf_counter()
        if guard:
            guard.run(graph, {"step": 0}, config)
        else:
            graph.invoke({"step": 0}, config, durability="sync")
        return time.perf_counter() - began


def main():
    with tempfile.TemporaryDirectory() as folder:
        guard = Guard("bench", Setup(Model("model"), "A prompt."), store=Path(folder, "guard.db"))
        for steps in (20, 200, 2000):
            rounds = [(seconds(steps, None), seconds(steps, guard)) for _ in range(ROUNDS)]
            plain, guarded = (
                1000 * statistics.median(x) / steps for x in zip(*rounds, strict=True)
            )
            print(f"{steps:>5} steps: {plain:.2f} ms a step; the guard adds {guarded - plain:.2f}")


if __name__ == "__main__":
    main()
