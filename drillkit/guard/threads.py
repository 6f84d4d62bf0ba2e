"""Reads a LangGraph thread as the guard's Checkpoint."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from langgraph.types import Command

from .decision import Checkpoint
from .sealing import GuardError

FIELD = "drillkit_guard"
"""In the state, the guard's record; in a checkpoint's metadata, the fingerprint."""

Call = Callable[..., Any]
"""Calls a method by its sync name: `call(graph, "invoke", ...)`."""

UNSEEN_BREAKPOINT = (
    "the guard cannot tell this breakpoint from a kill, and would run past it; use interrupt(), or "
    "compile the graph with interrupt_before"
)

_START, _TRIGGER = "__start__", "branch:to:"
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


class _Level:
    """The root graph, or a subgraph that is under way, at its last checkpoint."""

    def __init__(self, graph: Any, state: Any, call: Call, saver: Any) -> None:
        self.graph, self.state = graph, state
        self.saved = call(saver, "get_tuple", state.config)
        self._writes = [*(self.saved.pending_writes or ())] if self.saved else []
        ended = {task for task, channel, _ in self._writes if channel not in _OF_AN_OPEN_TASK}
        # Not `next`, which leaves out a task that has had one answer and waits for another.
        self.unfinished = [task for task in state.tasks if task.error or task.id not in ended]
        subgraphs = dict(graph.get_subgraphs())
        self.inner = {
            task.id: _Level(subgraphs[task.name], task.state, call, saver)
            for task in self.unfinished
            if hasattr(task.state, "tasks") and task.name in subgraphs
        }

    def all(self) -> Iterator["_Level"]:
        yield self
        for level in self.inner.values():
            yield from level.all()

    def next_paths(self) -> Iterator[str]:
        """Where it is not plain what a subgraph runs next, it stands for all of its nodes."""
        for task in self.unfinished:
            below = list(self.inner[task.id].next_paths()) if task.id in self.inner else []
            if task.name != _START:
                yield from [f"{task.name}/{each}" for each in below] or [task.name]

    def lost_nodes(self) -> set[str]:
        """LangGraph passes over a node or a join that is gone, so the run would seem finished."""
        stored = self.saved.checkpoint["channel_values"].items() if self.saved else ()
        due = set()
        for channel, value in (*stored, *(write[1:] for write in self._writes)):
            if channel.startswith(_TRIGGER):
                due.add(channel.removeprefix(_TRIGGER))
            elif channel == "__pregel_tasks":
                due.update(send.node for send in (value if isinstance(value, list) else [value]))
            elif channel.startswith("join:") and value and channel not in self.graph.channels:
                due.add(channel)
        return due.difference(self.graph.nodes)

    def breakpoints(self) -> list[str]:
        stops = self.graph.interrupt_before_nodes
        due = [task.name for task in self.unfinished if task.name != _START]
        return [name for name in due if stops == "*" or name in stops]


class Thread:
    def __init__(self, graph: Any, config: Mapping[str, Any], call: Call) -> None:
        self._graph, self._config, self._call = graph, config, call
        self._graphs = [graph, *(inner for _, inner in graph.get_subgraphs(recurse=True))]
        if any(each.interrupt_after_nodes for each in self._graphs):
            raise GuardError(UNSEEN_BREAKPOINT)
        self.checkpoint_ids: list[str] = []
        """Its last one; after `settle`, also the one that this stored."""
        self._load()

    def _load(self) -> None:
        state = self._call(self._graph, "get_state", self._config, subgraphs=True)
        self._root = _Level(self._graph, state, self._call, self._graph.checkpointer)
        self.checkpoint_ids += [self._root.saved.checkpoint["id"]] if self._root.saved else []

    @property
    def is_empty(self) -> bool:
        return self._root.saved is None

    @property
    def is_finished(self) -> bool:
        """`next` is empty also when a step's writes are stored and its checkpoint is not."""
        return not (self._root.state.tasks or self._root.lost_nodes())

    def continuation(self, has_answer: bool, answer: object) -> Any:
        """The input that carries the thread on."""
        questions = [each.id for task in self._root.unfinished for each in task.interrupts]
        if has_answer and questions:  # By id, or None and {} would be taken for no answer.
            return Command(resume={questions[0]: answer} if len(questions) == 1 else answer)
        stops = [node for level in self._root.all() for node in level.breakpoints()]
        if stops and not questions and answer is not True:
            raise GuardError(f"the run waits at the breakpoint before {stops[0]}; pass answer=True")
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
        if self._root.state.tasks and not self._root.unfinished and not self._root.lost_nodes():
            config = {**self._config, "metadata": {FIELD: self.stamp} if self.stamp else {}}
            self._call(self._graph, "invoke", None, config, interrupt_before="*")
            self._load()

    def as_checkpoint(self, job: str) -> Checkpoint:
        levels = list(self._root.all())
        states = [x.state.values for x in levels if isinstance(x.state.values, dict)]
        return Checkpoint(
            job=job,
            ids=self.checkpoint_ids,
            stamp=self.stamp,
            next=list(self._root.next_paths()),
            state=self._root.state.values,
            records=[state[FIELD] for state in states if FIELD in state],
            threads=[state["messages"] for state in states if state.get("messages")],
            lost_nodes=sorted({node for level in levels for node in level.lost_nodes()}),
            why_no_restart=self._why_no_restart,
        )

    def _why_no_restart(self) -> str | None:
        if any(each.checkpointer is True for each in self._graphs):
            return "a subgraph with checkpointer=True would keep its state"
        return None if self.beginning else "its beginning is not stored"

    def _ancestry(self) -> Iterator[Any]:
        saved = self._root.saved
        while saved:
            yield saved
            parent = saved.parent_config
            saved = parent and self._call(self._graph.checkpointer, "get_tuple", parent)
