"""The same chain with nodes of 50 ms. It reports how long its graph ran."""

import sys
import time

import pipeline
from langgraph.graph import START, StateGraph


def paced(number):
    name, run = pipeline.step(number)
    return name, lambda state: time.sleep(0.05) or run(state)


pipeline.builder = StateGraph(pipeline.State)
pipeline.builder.add_sequence([paced(number) for number in range(pipeline.NODES)])
pipeline.builder.add_edge(START, "step_0")
started = time.perf_counter()
pipeline.main()
print(time.perf_counter() - started, file=sys.stderr)
