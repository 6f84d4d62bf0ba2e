"""Award loyalty points. As for LangGraph's server, the graphs have no checkpointer and no Store."""

from dataclasses import dataclass
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime


@dataclass
class Context:
    customer: str
    points_per_euro: int = 2


class Purchase(TypedDict, total=False):
    order: str
    euros: int
    points: int


def count_points(state, runtime: Runtime[Context]):
    return {"points": state["euros"] * runtime.context.points_per_euro}


def add_to_balance(state, runtime: Runtime[Context]):
    account = ("points", runtime.context.customer)
    old = runtime.store.get(account, "balance")
    balance = (old.value["points"] if old else 0) + state["points"]
    runtime.store.put(account, "balance", {"points": balance})


def record_for_order(state, runtime: Runtime[Context]):
    account = ("points", runtime.context.customer)
    runtime.store.put(account, state["order"], {"points": state["points"]})


def build(award):
    builder = StateGraph(Purchase, context_schema=Context)
    builder.add_sequence([count_points, ("award", award)])
    return builder.add_edge(START, "count_points").compile()


faulty = build(add_to_balance)
repaired = build(record_for_order)
