"""Reads a LangGraph thread as the guard's Checkpoint."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from langgraph.types import Command

from drillkit.guard.decision import Checkpoint
from drillkit.guard.sealing import GuardError

FIELD = "drillkit_guard"
"""In the state, the guard's record; in a checkpoint's metadata, the fingerprint."""

Call = Callable[..., Any]
"""Calls a method by its sync name: `call(graph, "invoke", ...)`."""

_TRIGGER = "branch:to:"
_OF_AN_OPEN_TASK = ("__interrupt__", "__resume__", "__error__")


def shape_of(graph: Any) -> object:
    """Its nodes, edges and fields, and those of its subgraphs."""
    builder = getattr(graph, "builder", None)
    branches = getattr(builder, "branches", {})
    return {
        "nodes": sorted(graph.nodes),
        "edges": sorted([*getattr(builder, "edges", ())]),
        "joins": sorted([*getattr(builder, "waiting_edges", ())]),
        "branches": sorted(node for node in branches if branches[node]),
        "fields": sorted(x for x in graph.channels if not x.startswith(("__", "branch:", "join:"))),
        "subgraphs": {name: shape_of(inner) for name, inner in graph.get_subgraphs()},
    }


class Thread:
    def __init__(self, graph: Any, config: Mapping[str, Any], call: Call) -> None:
        self._graph, self._config, self._call = graph, config, call
        self._load()

    def _load(self) -> None:
        self._saved = self._call(self._graph.checkpointer, "get_tuple", self._config)
        if self._saved:
            self._state = self._call(self._graph, "get_state", self._config, subgraphs=True)

    @property
    def is_empty(self) -> bool:
        return self._saved is None

    @property
    def is_finished(self) -> bool:
        """`next` is empty also when a step's writes are stored and its checkpoint is not."""
        return not (self._state.tasks or self._lost_nodes())

    def continuation(self, has_answer: bool, answer: object) -> Any:
        """The input that carries the thread on."""
        questions = [each.id for task in self._unfinished() for each in task.interrupts]
        if has_answer and len(questions) == 1:  # By id, or None and {} would be taken for none.
            return Command(resume={questions[0]: answer})
        if has_answer:
            return Command(resume=answer) if questions else None
        stops = self._graph.interrupt_before_nodes
        for node in {task.name for task in self._unfinished()} - {"__start__"}:
            if stops == "*" or node in stops:
                raise GuardError(f"the run waits at the breakpoint before {node}; pass an answer")
        return None

    @functools.cached_property
    def stamp(self) -> object:
        """`update_state` stores a checkpoint with no fingerprint, and changes none."""
        for saved in self._ancestry():
            if FIELD in saved.metadata or saved.metadata.get("source") not in ("update", "fork"):
                return saved.metadata.get(FIELD)
        return None

    @functools.cached_property
    def beginning(self) -> str | None:
        """The id of the checkpoint at which the run took its input."""
        starts = (x for x in self._ancestry() if x.metadata.get("source") == "input")
        return next((saved.checkpoint["id"] for saved in starts), None)

    def settle(self) -> None:
        """Store the checkpoint of a step whose tasks have all ended, to learn what comes next."""
        if self._state.tasks and not self._unfinished() and not self._lost_nodes():
            config = {**self._config, "metadata": {FIELD: self.stamp} if self.stamp else {}}
            self._call(self._graph, "invoke", None, config, interrupt_before="*")
            self._load()

    def as_checkpoint(self, job: str) -> Checkpoint:
        states = [x.values for x in _with_subgraphs(self._state) if isinstance(x.values, dict)]
        return Checkpoint(
            job=job,
            id=self._saved.checkpoint["id"],
            stamp=self.stamp,
            next=[path for path in _paths(self._unfinished()) if path != "__start__"],
            state=self._state.values,
            records=[state[FIELD] for state in states if FIELD in state],
            threads=[state["messages"] for state in states if state.get("messages")],
            lost_nodes=self._lost_nodes(),
            can_restart=lambda: self.beginning is not None,
        )

    def _unfinished(self) -> list[Any]:
        """Not `next`, which leaves out a task that has had one answer and waits for another."""
        writes = self._saved.pending_writes or ()
        ended = {task_id for task_id, channel, _ in writes if channel not in _OF_AN_OPEN_TASK}
        return [task for task in self._state.tasks if task.error or task.id not in ended]

    def _lost_nodes(self) -> list[str]:
        """LangGraph passes over a node that is gone, so the thread would look finished."""
        writes = [(channel, value) for _, channel, value in self._saved.pending_writes or ()]
        due = set()
        for channel, value in (*self._saved.checkpoint["channel_values"].items(), *writes):
            if channel.startswith(_TRIGGER):
                due.add(channel.removeprefix(_TRIGGER))
            elif channel == "__pregel_tasks":
                due.update(send.node for send in (value if isinstance(value, list) else [value]))
        return sorted(due - self._graph.nodes.keys())

    def _ancestry(self) -> Iterator[Any]:
        saved = self._saved
        while saved:
            yield saved
            parent = saved.parent_config
            saved = parent and self._call(self._graph.checkpointer, "get_tuple", parent)


def _with_subgraphs(state: Any) -> Iterator[Any]:
    yield state
    for task in state.tasks:
        if hasattr(task.state, "tasks"):
            yield from _with_subgraphs(task.state)


def _paths(tasks: Iterable[Any]) -> Iterator[str]:
    """Where it is not plain what a subgraph runs next, the subgraph stands for all of its nodes."""
    for task in tasks:
        inner = [x for x in getattr(task.state, "tasks", ()) if x.name in task.state.next]
        paths = [f"{task.name}/{each}" for each in _paths(inner) if each != "__start__"]
        yield from paths or [task.name]
