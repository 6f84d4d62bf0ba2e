"""Describes each graph that runs: its fields, their reducers, and which are outputs."""

import functools
import inspect
import re
import sys
from typing import Any, NamedTuple

from ....core import Probe
from ....imports import when_imported
from ..run import Run, is_users_channel, shape_of

WHOLE = "__root__"
"""The one channel of a state that has no fields."""

_OUTPUTS_OF_AN_AGENT = ("messages", "structured_response")


class Graph(NamedTuple):
    name: str
    """Empty for the first root graph. A subgraph has the path of the node that first ran it."""
    fields: list[str]
    schemas: list[Any]


def shown(field: str) -> str:
    return "value" if field == WHOLE else field


def bare(task: str) -> str:
    """`billing/charge` for `thread2/billing#2/charge[0]`."""
    return re.sub(r"#\d+|\[\d+\]|^(process\d+/)?(thread\d+/)?", "", task)


class Graphs:
    def __init__(self, probe: Probe, pregel_class: Any) -> None:
        self._probe = probe
        self.fields: set[str] = set()
        """Of every graph that has run."""
        self._builders: dict[int, Any] = {}
        self._by_shape: dict[tuple[object, ...], Graph] = {}
        self._by_run: dict[Run, Graph] = {}
        for name in ("stream", "astream"):
            setattr(pregel_class, name, self._noting_builder(getattr(pregel_class, name)))
        when_imported("langgraph.graph.state", _mark_explicit_outputs)

    def of(self, run: Run) -> Graph:
        if run not in self._by_run:
            reducers = map(_reducer_of, run.loop.specs.values())
            shape = shape_of(run.loop), *(getattr(x, "__code__", type(x)) for x in reducers)
            if shape not in self._by_shape:
                self._by_shape[shape] = self._describe(run)
            self._by_run[run] = self._by_shape[shape]
        return self._by_run[run]

    def forget(self, run: Run) -> None:
        self._by_run.pop(run, None)

    def _noting_builder(self, stream: Any) -> Any:
        """A loop knows the nodes of its graph, and not the graph."""

        @functools.wraps(stream)
        def note_and_stream(graph: Any, *args: Any, **options: Any) -> Any:
            self._builders[id(graph.nodes)] = getattr(graph, "builder", None)
            return stream(graph, *args, **options)

        return note_and_stream

    def _describe(self, run: Run) -> Graph:
        loop, builder = run.loop, self._builders.get(id(run.loop.nodes))
        channels = {
            name: channel
            for name, channel in loop.specs.items()
            if (name == WHOLE or is_users_channel(name)) and hasattr(channel, "update")
        }
        self.fields.update(channels)
        name = bare(run.parent.name) if run.parent else ""
        if any(each.name == name for each in self._by_shape.values()):
            name = f"{name or 'graph'} ({len(self._by_shape) + 1})"
        outputs = _outputs(builder, loop)
        words = {node: _words(each.bound) for node, each in loop.nodes.items()}
        fields = [
            _field(x, channel)
            | {"is_output": x in outputs, "named_by": [y for y in words if x in words[y]]}
            for x, channel in channels.items()
        ]
        self._probe.note("graphs", name=name, fields=fields, has_fields=WHOLE not in channels)
        return Graph(name, list(channels), list(getattr(builder, "schemas", ())))


def _reducer_of(channel: Any) -> Any:
    reducer = getattr(channel, "operator", None) or getattr(channel, "reducer", None)
    return getattr(reducer, "func", reducer)  # that of a partial


def _field(name: str, channel: Any) -> dict[str, object]:
    reducer, kind = _reducer_of(channel), type(channel).__name__
    module = (getattr(reducer, "__module__", "") or "").strip("_")
    title = getattr(reducer, "__name__", type(reducer).__name__)
    if reducer is None:
        title = "" if kind == "LastValue" else kind
    elif module == "operator":
        title = f"operator.{title}"
    elif title == "_add_messages" or "add_messages" in getattr(reducer, "__qualname__", ""):
        title = "add_messages"
    return {
        "name": shown(name),
        "reducer": title,
        "doc": (inspect.getdoc(reducer) or "")[:4000] if reducer else "",
    }


def _words(runnable: Any) -> set[str]:
    """The names and strings in a node's own function, or the fields of a subgraph."""
    given: Any = getattr(runnable, "func", None) or getattr(runnable, "afunc", None)
    function = inspect.unwrap(given)
    code = getattr(getattr(function, "func", function), "__code__", None)
    words, pending = set(getattr(runnable, "channels", ())), [code] if code else []
    while pending:
        code = pending.pop()
        words.update(code.co_names, (each for each in code.co_consts if isinstance(each, str)))
        pending += filter(inspect.iscode, code.co_consts)
    return words


def _outputs(builder: Any, loop: Any) -> Any:
    """`create_agent` makes an output schema of all fields, which is no choice of the pipeline's."""
    author = getattr(builder, "_drillkit_outputs_by", None)
    if author is None:
        return ()
    return _OUTPUTS_OF_AN_AGENT if author.startswith("langchain.agents") else loop.output_keys


def _mark_explicit_outputs(module: Any) -> None:
    """Afterwards, an output schema that was given cannot be told from the default."""
    build = module.StateGraph.__init__

    @functools.wraps(build)
    def build_and_mark(builder: Any, *args: Any, **options: Any) -> None:
        build(builder, *args, **options)
        if options.get("output_schema") or options.get("output"):
            builder._drillkit_outputs_by = sys._getframe(1).f_globals.get("__name__") or ""

    module.StateGraph.__init__ = build_and_mark
