"""A small pipeline with a guard, on real graphs and checkpointers."""

import json
import operator
import sqlite3
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from drillkit.guard import Model, Record, Setup, Store
from drillkit.guard.holds import Holds
from drillkit.guard.langgraph import Guard, GuardRecord
from drillkit.guard.registry import Invalidation, Registry

CONFIG = {"configurable": {"thread_id": "7"}}
JOB = {"log": ["input"]}


class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    drillkit_guard: GuardRecord


class Crash(Exception):
    pass


class Shop:
    """`charge`, then a subgraph with `pack` and `ship`. Each node logs its model's name."""

    def __init__(self, folder, saver=None):
        self.store, self.folder, self.charges = folder / "guard.db", folder, []
        self.db = sqlite3.connect(folder / "checkpoints.db", check_same_thread=False)
        self.saver = saver or SqliteSaver(self.db)

    def build(self, model, crash_in=None, last="deliver", **options):
        guard = Guard("shop", Setup(Model(model)), store=self.store, **options)

        def node(name):
            @guard.node
            def run(state):
                guard.record.decided(name, model)
                if name == "charge":
                    guard.effect("charge", model, lambda body, key: self.charges.append(body))
                if name == crash_in:
                    raise Crash
                return {"log": [f"{name}:{model}"]}

            return name, run

        inner = StateGraph(Inner).add_sequence([node("pack"), node("ship")]).add_edge(START, "pack")
        builder = StateGraph(State).add_sequence([node("charge"), (last, inner.compile())])
        return guard, builder.add_edge(START, "charge").compile(self.saver)

    def crash(self, node, model="old"):
        with pytest.raises(Crash):
            self.run(model, crash_in=node)
        return self

    def run(self, model, **options):
        guard, graph = self.build(model, **options)
        return guard.run(graph, JOB, CONFIG)

    def decide(self, model, **options):
        guard, graph = self.build(model, **options)
        decision = guard.decide(graph, CONFIG)
        return decision.action, "; ".join(decision.reasons)

    def decisions(self):
        stored = self.build("any")[1].get_state(CONFIG).values["drillkit_guard"]
        return {name: each["value"] for name, each in Record(stored).all("decision").items()}

    def contract(self, owner="billing", **grades):
        sides = [self.build(model) for model in ("old", "new")]
        old, new = ({"guard": guard.fingerprint(graph)} for guard, graph in sides)
        paths = {"charge": "charge", "pack": "deliver/pack", "ship": "deliver/ship"}
        terms = [{"name": paths[x], "nodes": [x], "grade": grade} for x, grade in grades.items()]
        contract = {"format": 1, "owner": owner, "old": old, "new": new, "boundaries": terms}
        (file := self.folder / "contract.json").write_text(json.dumps(contract))
        return file

    def answer(self, answer):
        Holds(Store(self.store)).answer("shop/7", answer, "lead")

    def invalidate(self, model):
        Registry(Store(self.store)).add(Invalidation({"model": model}, "restart", "wrong", "ops"))


class Inner(TypedDict):
    drillkit_guard: GuardRecord
