"""Starts a graph, or resumes it, and answers its interrupts until it has finished."""

import asyncio
import contextlib
import importlib
import inspect
import json
import os
import sys
import typing
from typing import Any

from ....approvals import Approvals
from ....core import Probe
from ....plain import plain
from ....settings import read_settings
from ..interrupts import id_of
from .durable import DurableSaver, durable_store
from .loading import as_graph, find

_MOST_PAUSES = 100


def main() -> None:
    orders = read_settings()["graph"]
    assert orders
    sys.path[1:1] = [os.path.abspath(each) for each in orders["import_path"]]
    asyncio.run(_drive(find(orders["source"]), orders))


async def _drive(found: Any, orders: dict[str, Any]) -> None:
    config = orders["config"]
    async with contextlib.AsyncExitStack() as stack:
        graph = await as_graph(found, config, stack)
        if "DRILLKIT_DESCRIBE" in os.environ:
            print(json.dumps(_describe(graph)))
            return
        graph.checkpointer = DurableSaver(orders["checkpoints"])
        graph.store = durable_store(graph.store, orders["store"])
        options = _options(graph, orders)
        # Even at an interrupt, None comes first: what the thread shows of one may be out of date.
        sent = None if graph.checkpointer.get_tuple(config) else orders["input"]
        for _ in range(_MOST_PAUSES):
            result = await graph.ainvoke(sent, config, **options)
            interrupts = result.get("__interrupt__") if isinstance(result, dict) else None
            state = await graph.aget_state(config)
            if not (interrupts or state.tasks):
                _hand_over(result)
                print("\nThe graph has finished.")  # so that no line of its own is the outcome
                return
            sent = _answer(interrupts, state, orders) if interrupts else None
    sys.exit(f"The graph paused {_MOST_PAUSES} times. Check that its approvals let it finish.")


def _hand_over(result: Any) -> None:
    """A platform gives its client the whole result, which an audit has to know."""
    if read_settings()["study"] and isinstance(result, dict):
        for field in result:
            Probe.of_this_process.note("results", field=field)


def _options(graph: Any, orders: dict[str, Any]) -> dict[str, Any]:
    context, durability = orders["context"], orders["durability"]
    if "durability" in inspect.signature(graph.astream).parameters:
        # An empty context gives a schema its defaults, as LangGraph's server does.
        context = {} if context is None and graph.context_schema else context
        return {"context": context, "durability": durability}
    if durability == "sync":
        sys.exit("durability: sync needs LangGraph 0.6 or newer.")
    orders["config"]["configurable"].update(context or {})
    return {"checkpoint_during": durability == "async"} if durability else {}


def _answer(interrupts: Any, state: Any, orders: dict[str, Any]) -> Any:
    """By id: a bare answer could be taken for a map of them, or by a later question."""
    nodes = {id_of(each): task.name for task in state.tasks for each in task.interrupts}
    rules, approvals, answers = orders["approvals"], Approvals(orders["choices"]), {}
    for interrupt in interrupts:
        node, asked = nodes.get(id_of(interrupt)), plain(interrupt.value)
        text = asked if isinstance(asked, str) else json.dumps(asked, ensure_ascii=False)
        fitting = [
            at for at, x in enumerate(rules) if x["when"] in text and x["node"] in (None, node)
        ]
        if not fitting:
            print("\n" + json.dumps({"unanswered": asked, "node": node}))
            sys.exit(
                f"{node or 'The graph'} asks: {text[:1000]}\nNo approval answers that. Add one "
                'under target.approvals: {when: "<words of the question>", answer: <any JSON>}'
            )
        chosen = approvals.choose(node or "", text, state.metadata.get("step"), fitting)
        others = [each["answer"] for at, each in enumerate(rules) if at not in fitting]
        answers[id_of(interrupt)] = approvals.steered(rules[chosen]["answer"], others)
    for decision in approvals.decisions:
        Probe.of_this_process.tell("decision", **decision)
    return importlib.import_module("langgraph.types").Command(resume=answers)


def _describe(graph: Any) -> dict[str, Any]:
    """For `drillkit init`: a JSON Schema for each field of the state and of the context."""
    builder = getattr(graph, "builder", None)
    # Before LangGraph 0.5, these had shorter names.
    state = getattr(builder, "state_schema", None) or getattr(builder, "schema", None)
    given = getattr(builder, "input_schema", None) or getattr(builder, "input", None)
    channels = graph.channels.items()  # A managed value, such as is_last_step, has no type.
    fields = _schemas({name: x.ValueType for name, x in channels if hasattr(x, "ValueType")})
    return {
        "fields": fields,
        "inputs": [] if given is state else [x for x in _hints(given) if x in fields],
        "context": _schemas(_hints(getattr(graph, "context_schema", None))),
    }


def _hints(schema: Any) -> dict[str, Any]:
    with contextlib.suppress(Exception):
        return typing.get_type_hints(schema)
    return {}


def _schemas(types: dict[str, Any]) -> dict[str, Any]:
    schemas: dict[str, Any] = {x: {} for x in types if not x.startswith(("__", "branch:", "join:"))}
    for name in schemas.keys() - {"messages"}:
        with contextlib.suppress(Exception):  # Not every type has a JSON Schema.
            schemas[name] = (
                importlib.import_module("pydantic").TypeAdapter(types[name]).json_schema()
            )
    return schemas
