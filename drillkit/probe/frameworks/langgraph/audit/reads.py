"""Records which fields nodes, routing functions and callers read, and how much of a large one."""

import contextlib
import dataclasses
import functools
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextvars import ContextVar
from types import FrameType, SimpleNamespace
from typing import Any

from ....core import Probe, Task, current_task
from ....imports import when_imported
from ..observer import Observer
from ..run import Run
from .callers import Callers
from .gauge import as_text
from .graphs import WHOLE, Graphs
from .paths import EACH, Path, pruned, reached
from .watched import WatchedState, is_plumbing, watch_part

_MOST_PARTS = 300
_REMEASURED = 1.1
_CALLER = "-"
# A copy of a dataclass or model is of the same class, and so it is watched in its turn.
_COPIERS = ("copy", "copyreg", "dataclasses")
_OF_PYDANTIC = ("setattr", "copy", "<lambda>", "__init__", "__getattr__")

_routing: ContextVar[bool] = ContextVar("drillkit_routing", default=False)


@dataclasses.dataclass
class _Reader:
    """One task, one routing function, or the code that has called a graph."""

    reads: "Reads"
    task: str
    fields: dict[str, Any]
    how: str = "node"
    taken: dict[str, None] = dataclasses.field(default_factory=dict)
    """The fields in its sweeps."""

    def fetched(self, field: Any, value: Any) -> Any:
        if field not in self.fields:
            return value
        self.reads.note(self.task, field, self.how)
        return self.reads.part(field, value, self.how == "caller")

    def swept(self, keys: Iterable[Any]) -> None:
        self.taken.update((key, None) for key in keys if key in self.fields)
        if self.task == _CALLER:
            self.reads.note_result(self.taken)
        elif self.how != "node":  # A node's sweep is noted at its end.
            self.reads.note_sweep(self.task, self.taken)


class Reads(Observer):
    def __init__(
        self,
        probe: Probe,
        pregel_class: Any,
        graphs: Graphs,
        large: dict[str, int],
        keep: dict[str, Any],
    ) -> None:
        """Of each field in `keep`, readers get only the parts that it lists."""
        self._probe, self._graphs, self._large, self._keep = probe, graphs, large, keep
        self._readers: dict[str, _Reader] = {}
        self._told: set[tuple[str, str, str]] = set()
        self._parts: defaultdict[str, dict[tuple[Path, bool], int]] = defaultdict(dict)
        self._latest: dict[str, tuple[Any, Any]] = {}
        self._classes: set[type] = set()
        Callers(pregel_class, graphs.fields, self._handed_out, self._streaming)
        when_imported("langgraph.graph.state", self._watch_routes)
        when_imported("langgraph.prebuilt.tool_node", self._watch_tools)

    def run_entering(self, run: Run) -> None:
        graph = self._graphs.of(run)
        for schema in graph.schemas:
            is_object = dataclasses.is_dataclass(schema) or hasattr(schema, "model_fields")
            if is_object and schema not in self._classes:
                self._classes.add(schema)
                self._watch_class(schema)

    def task_beginning(self, run: Run, task: Any, begun: Task) -> None:
        channels, names = run.loop.channels, self._graphs.of(run).fields
        fields = {x: channels[x].get() if channels[x].is_available() else None for x in names}
        reader = self._readers[begun.name] = _Reader(self, begun.name, fields)
        if task.name != "__start__" and WHOLE not in names and not _is_a_graph(run, task):
            object.__setattr__(task, "input", self._watched(task.input, reader))

    def task_ended(self, run: Run, task: Any, begun: Task) -> None:
        reader = self._readers.pop(begun.name)
        if reader.taken:
            # `return {**state, ...}` hands the other fields on, which is not to read them.
            passed = {
                x for x, value in task.writes if x in reader.fields and value is reader.fields[x]
            }
            written = {field for field, _ in task.writes}
            is_copy = type(task.input) is WatchedState and passed and task.input.keys() <= written
            self.note_sweep(begun.name, () if is_copy else reader.taken)

    def note(self, task: str, field: str, how: str) -> None:
        if (task, field, how) not in self._told:
            self._told.add((task, field, how))
            self._probe.note("reads", task=task, field=field, how=how)

    def note_sweep(self, task: str, fields: Any) -> None:
        for field in fields:
            self.note(task, field, "sweep")

    def note_result(self, fields: Iterable[str]) -> None:
        """No read, or to print a root graph's result would hide every field that has no use."""
        for field in fields:
            if (_CALLER, field, "result") not in self._told:
                self._told.add((_CALLER, field, "result"))
                self._probe.note("results", field=field)

    def part(self, field: str, value: Any, is_whole: bool = False) -> Any:
        if field not in self._large or ((), True) in self._parts[field]:
            return value
        take = functools.partial(self._take, field, value)
        if is_whole:
            take((), value, True)
            return value
        if self._latest.get(field, (self,))[0] is not value:
            self._latest[field] = value, watch_part(value, (), take)
        return self._latest[field][1]

    def _take(self, field: str, whole: Any, path: Path, value: Any, is_read: bool) -> None:
        parts = self._parts[field]
        if is_read and path == (EACH,):
            path = ()
        path, is_read = (path, is_read) if len(parts) < _MOST_PARTS else ((), True)
        # A part is set against the largest write, so it is measured anew after a larger one.
        if parts.get((path, is_read), -1) * _REMEASURED < self._large[field]:
            parts[path, is_read] = self._large[field]
            taken = reached(whole, path) if EACH in path else [value] if path else []
            size = sum(len(as_text(each)) for each in taken)
            self._probe.note("parts", field=field, path=path, is_read=is_read, characters=size)

    def _watched(self, state: Any, reader: _Reader) -> Any:
        if type(state) not in (dict, WatchedState):
            return state
        kept = {
            field: pruned(value, self._keep[field]) if field in self._keep else value
            for field, value in dict.items(state)
            if self._keep.get(field, True)
        }
        return WatchedState(kept, reader)

    def _watch_class(self, schema: Any) -> None:
        """The class is changed and not replaced, since pipelines test for it."""
        get = schema.__getattribute__
        fields = dict.fromkeys(getattr(schema, "model_fields", None) or schema.__dataclass_fields__)

        def watched_get(state: Any, name: str) -> Any:
            value, is_sweep = get(state, name), name in ("__dict__", "__reduce_ex__")
            if not (is_sweep or name in fields) or _only_handles(frame := sys._getframe(1)):
                return value
            task = self._probe.acting_task()
            if is_sweep:
                self.note_sweep(task, fields if self._probe.graphs_running else ())
                return value
            if _takes_every_field(frame):
                self.note_sweep(task, [name] if self._probe.graphs_running else ())
                return value
            how = "route" if _routing.get() else "node" if self._probe.graphs_running else "caller"
            self.note(task, name, how)
            kept = self._keep.get(name) if how != "caller" else None
            return pruned(value, kept) if kept else self.part(name, value, how == "caller")

        schema.__getattribute__ = watched_get

    def _watch_routes(self, module: Any) -> None:
        branch = getattr(module, "BranchSpec", None) or module.Branch
        route, aroute = branch._route, branch._aroute

        def watching(spec: Any) -> Any:
            def call(method: str, state: Any, config: Any) -> Any:
                task = current_task.get()
                if task and (node := self._readers.get(task.name)):
                    state = self._watched(state, _Reader(self, task.name, node.fields, "route"))
                return getattr(spec.path, method)(state, config)

            calls = {name: functools.partial(call, name) for name in ("invoke", "ainvoke")}
            return spec._replace(path=SimpleNamespace(**calls))

        # LangGraph reads these signatures to see what to pass.
        @functools.wraps(route)
        def watched_route(spec: Any, *args: Any, **options: Any) -> Any:
            with _as_routing():
                return route(watching(spec), *args, **options)

        @functools.wraps(aroute)
        async def watched_aroute(spec: Any, *args: Any, **options: Any) -> Any:
            with _as_routing():
                return await aroute(watching(spec), *args, **options)

        branch._route, branch._aroute = watched_route, watched_aroute

    def _watch_tools(self, module: Any) -> None:
        """A call of a tool that comes by Send has no state with it, and fetches its own."""
        if not (extract := getattr(module.ToolNode, "_extract_state", None)):
            return

        @functools.wraps(extract)
        def extract_and_watch(*args: Any, **options: Any) -> Any:
            state, task = extract(*args, **options), current_task.get()
            reader = task and self._readers.get(task.name)
            return self._watched(state, reader) if reader and type(state) is dict else state

        module.ToolNode._extract_state = extract_and_watch

    def _handed_out(self, state: dict[str, Any]) -> WatchedState:
        task = self._probe.acting_task()
        return WatchedState(state, _Reader(self, task, dict.fromkeys(state), "caller"))

    def _streaming(self, graph: Any) -> None:
        """A node may take a subgraph's state from its events, where no read can be seen."""
        if task := current_task.get():
            self.note_sweep(task.name, graph.stream_channels_list)


def _is_a_graph(run: Run, task: Any) -> bool:
    """Its own nodes are watched. To hide a field from it would change what it hands back."""
    node = getattr(run.loop.nodes.get(task.name), "bound", None)
    return hasattr(node, "builder") and WHOLE not in getattr(node, "channels", (WHOLE,))


@contextlib.contextmanager
def _as_routing() -> Any:
    token = _routing.set(True)
    try:
        yield
    finally:
        _routing.reset(token)


def _only_handles(frame: FrameType) -> bool:
    module, function = frame.f_globals.get("__name__") or "", frame.f_code.co_name
    if module.startswith("pydantic."):
        # A checkpointer dumps a model that is sent to a node or a subgraph.
        return any(word in function for word in _OF_PYDANTIC) or _is_for_plumbing(frame)
    return is_plumbing(frame) or (
        module in _COPIERS and "asdict" not in function and "astuple" not in function
    )


def _takes_every_field(frame: FrameType) -> bool:
    """A dataclass's own methods ask for its fields one by one."""
    is_generated = frame.f_code.co_filename == "<string>" and frame.f_code.co_name == "__repr__"
    return is_generated or frame.f_globals.get("__name__") == "dataclasses"


def _is_for_plumbing(frame: FrameType) -> bool:
    while frame.f_back and (frame.f_globals.get("__name__") or "").startswith("pydantic."):
        frame = frame.f_back
    return is_plumbing(frame)
