"""One call of a graph or subgraph: names its tasks, and reports its points and its state."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Callable, Iterator
from typing import Any

from ...core import Probe, Task, label
from ...plain import plain
from ...sources import Stack
from .layout import layout, led_to
from .observer import observers
from .saves import Save, SaveMethod, Saves
from .tools import is_a_schema

_START = "__start__"
_MOST_WRAPPERS = 4
GUARD = "drillkit_guard"
_FIELD_NAMES = {"__end__": "return value", "__root__": "value"}

added_at: dict[tuple[str, int], Stack] = {}
"""By a node's name and the id of its runnable."""


class Registry:
    """What the runs of one life share."""

    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self.open_runs: list[Run] = []
        self.tasks: dict[str, tuple[Run, Task]] = {}
        self.subgraphs: set[tuple[str, ...]] = set()
        self.graphs: dict[tuple[str | None, str], int] = {}

    def run_of(self, task: Any) -> "Run | None":
        return next((run for run in self.open_runs[::-1] if run.has(task)), None)


class Run:
    outer: "Run | None"
    parent: Task | None

    def __init__(self, registry: Registry, loop: Any, saves: Saves) -> None:
        self._registry, self._probe, self.loop = registry, registry.probe, loop
        self.saves = saves
        settings = loop.config.get("configurable", {})
        thread = settings.get("thread_id")
        self.thread = None if thread is None else str(thread)
        self.outer, self.parent = registry.tasks.get(settings.get("__pregel_task_id"), (None, None))
        self._prefix = (
            self.parent.name + "/" if self.parent else self._probe.graph_starting(self.thread)
        )
        graph = self.thread, settings.get("checkpoint_ns", "")
        self.number = registry.graphs.setdefault(graph, len(registry.graphs))
        self._name = "" if loop.is_nested else self._probe.number("run", self._prefix + "run")
        outer_caller: Stack = self.outer._caller if self.outer else ()
        self._caller: Stack = self._probe.sources.stack()[:1] or outer_caller
        self._step: int | None = None
        self._step_tasks: list[str] = []
        self._interrupted: list[str] = []
        self._has_unawaited_saves = False
        if loop.checkpointer:
            loop.checkpointer_put_writes = SaveMethod(
                loop.checkpointer_put_writes, self._describe_writes, saves
            )
            loop._checkpointer_put_after_previous = SaveMethod(
                loop._checkpointer_put_after_previous, self._describe_checkpoint, saves
            )

    def has(self, task: Any) -> bool:
        return getattr(self.loop, "tasks", {}).get(task.id) is task

    def name_of(self, task: Any) -> str:
        """The caller's own writes, as with `Command(update=...)`, count as input."""
        _, begun = self._registry.tasks.get(getattr(task, "id", ""), (None, None))
        return begun.name if begun else self._prefix + label(task.name if task.triggers else _START)

    @contextlib.contextmanager
    def entering(self) -> Iterator[None]:
        if self._name:
            self._probe.reach("start", self._name)
        self._probe.graphs_running += 1
        for observer in observers:
            observer.run_entering(self)
        try:
            yield
        except BaseException as error:
            self._turned_away(error)
            raise
        self._entered()

    def _entered(self) -> None:
        loop = self.loop
        self._registry.open_runs.append(self)
        if self._name:
            new_input = loop.input is not None and type(loop.input).__name__ != "Command"
            self._probe.tell(
                "run",
                thread=self.thread,
                new_input=new_input,
                # An empty thread starts at step -1, and taking input is a step.
                found_checkpoint=loop.step >= new_input,
                durability=self.durability,
                saver=type(loop.checkpointer).__name__ if loop.checkpointer else None,
                shape=shape_of(loop),
                **layout(loop.nodes),
                **_of_the_guard(loop.config.get("metadata", {})),
            )
        elif (nodes := tuple(loop.nodes)) not in self._registry.subgraphs:
            self._registry.subgraphs.add(nodes)
            self._probe.tell("subgraph", **layout(loop.nodes))
        for node in loop.nodes.values():
            if type(tools := getattr(node.bound, "tools_by_name", None)) is dict:
                self._probe.offer(name for name, tool in tools.items() if not is_a_schema(tool))

    def _turned_away(self, error: BaseException) -> None:
        """A program may catch that, as when it passes None first and its input on an error."""
        for observer in observers:
            observer.run_leaving(self)
            observer.run_exited(self, error)
        self._probe.graphs_running -= 1

    def leaving(self) -> None:
        for observer in observers:
            observer.run_leaving(self)

    def exited(self, error: BaseException | None) -> None:
        for observer in observers:
            observer.run_exited(self, error)
        self._registry.open_runs.remove(self)
        self._probe.graphs_running -= 1
        if not self._name:
            return
        # Beside another life, the state that a failed run ends on need not be the last stored.
        if error is None or not self._probe.lives_on:
            self._state_keeper()()
        self._probe.tell_states()
        if error is None:
            self._probe.reach("finished", self._name)
        elif _is_interrupt(error):
            nodes = self._interrupted or [task.name for task in self.loop.tasks.values()]
            node = label(min(nodes, default="run"))
            self._probe.reach("waiting", self._probe.number("wait", self._prefix + node))
        self._probe.graph_ended()

    def begin(self, task: Any) -> Task:
        loop = self.loop
        if self._step != loop.step:
            self._step, self._step_tasks = loop.step, []
        is_pushed = task.path[0] == "__pregel_push"
        if is_pushed and task.path[-1] is True:  # a @task, which runs within its caller's step
            caller_id = task.config["configurable"]["checkpoint_ns"].split("|")[-2].split(":")[-1]
            caller = self._registry.tasks[caller_id][1]
            name = self._probe.number("task", f"{caller.name}/{label(task.name)}[{task.path[2]}]")
            begun = Task(name, caller.position)
        else:
            index = f"[{task.path[1]}]" if is_pushed else ""
            name = self._probe.number("task", self._prefix + label(task.name) + index)
            outer = self.parent.position if self.parent else ()
            begun = Task(name, (*outer, (self.number, loop.step)))
            self._step_tasks.append(name)
        self._registry.tasks[task.id] = self, begun
        if task.name != _START:
            self._probe.define(task.name, lambda: self._definition(task))
        self._probe.task_started(begun, task.name != _START and self._is_ahead_of_saves())
        for observer in observers:
            observer.task_beginning(self, task, begun)
        return begun

    def _definition(self, task: Any) -> Stack:
        """A prebuilt node has none of the user's, so the line that added it stands in."""
        runnable = task.proc
        for _ in range(_MOST_WRAPPERS):  # sequences, and what `with_retry` and its kin make
            parts = getattr(runnable, "__dict__", {})
            if found := self._probe.sources.definition(parts.get("func"), parts.get("afunc")):
                return found
            steps = parts.get("steps")
            runnable = steps[0] if type(steps) is list else parts.get("bound", parts.get("first"))
        bound = getattr(self.loop.nodes.get(task.name), "bound", None)
        return added_at.get((task.name, id(bound))) or self._caller

    def end(self, task: Any, begun: Task, error: BaseException | None) -> bool:
        """Returns whether the end of this task is a point."""
        ending = "interrupted" if _is_interrupt(error) else "raised" if error else "returned"
        if ending == "interrupted":
            self._interrupted.append(task.name)
        fields = [name for name, _ in task.writes if is_users_channel(name)]
        for observer in observers:
            observer.task_ended(self, task, begun)
        self._probe.task_ended(begun, ending, fields, led_to=() if error else led_to(task))
        return task.name != _START and (error is None or isinstance(error, Exception))

    @property
    def durability(self) -> str:
        # Before LangGraph 0.6 there was only a flag.
        during = getattr(self.loop, "checkpoint_during", True)
        return getattr(self.loop, "durability", "async" if during else "exit")

    def _is_ahead_of_saves(self) -> bool:
        # Siblings count whether or not one has finished yet, so that every run gives one answer.
        has_siblings = len(self.loop.tasks) > 1 and self.durability != "exit"
        here = bool(self.loop.checkpointer) and (self._has_unawaited_saves or has_siblings)
        return here or bool(self.outer and self.outer._is_ahead_of_saves())

    def _describe_writes(self, store: Callable[[], Any], args: tuple[Any, ...]) -> Save:
        _, writes, task_id = args[:3]
        _, task = self._registry.tasks.get(task_id, (None, None))
        self._has_unawaited_saves = True

        def after() -> None:
            if task:
                self._probe.tell("task-stored", name=task.name)
                if self.durability != "exit":
                    self._probe.reach("written", task.name)

        starts_error_handler = any(name == "__error_source_node__" for name, _ in writes)
        return Save(store, lambda: None, after, awaited=starts_error_handler)

    def _describe_checkpoint(self, store: Callable[[], Any], args: tuple[Any, ...]) -> Save:
        ends_a_step = args[-2].get("source") == "loop"
        tasks, self._step_tasks = self._step_tasks, []
        awaited = ends_a_step and self.durability == "sync"
        self._has_unawaited_saves = not awaited
        keep_state = self._state_keeper() if self._name and self._probe.aimed else lambda: None

        def before() -> None:
            if len(tasks) > 1 and self.durability != "exit":
                self._probe.reach("joined", min(tasks))

        def after() -> None:
            keep_state()
            if self._name:
                self._probe.tell("checkpoint-stored", thread=self.thread)
            if tasks:
                self._probe.reach("saved", min(tasks))

        return Save(store, before, after, awaited)

    def _state_keeper(self) -> Callable[[], None]:
        """Reads the state now, and returns the call that records it as stored."""
        loop = self.loop
        if not loop.checkpointer or self.thread is None:
            return lambda: None
        keys = [loop.stream_keys] if isinstance(loop.stream_keys, str) else loop.stream_keys
        values = {
            key: loop.channels[key].get() for key in keys if loop.channels[key].is_available()
        }
        describe = functools.partial(describe_state, values, loop.specs, loop.checkpointer)
        return functools.partial(self._probe.state_stored, self.thread, describe)


def describe_state(values: dict[str, Any], channels: dict[str, Any], saver: Any) -> object:
    def reload(value: Any) -> Any:
        try:
            return saver.serde.loads_typed(saver.serde.dumps_typed(value))
        except Exception:  # A saver of the user's own need not use its serde at all.
            return value

    return {
        _FIELD_NAMES.get(name, name): plain(value, reload)
        for name, value in values.items()
        if (name in _FIELD_NAMES or is_users_channel(name))
        and type(channels.get(name)).__name__ != "UntrackedValue"
    }


def _of_the_guard(metadata: dict[str, Any]) -> dict[str, object]:
    if not (action := metadata.get(f"{GUARD}_action")):
        return {}
    return {"guard_action": action, "fingerprint": json.loads(metadata[GUARD].split(":", 2)[2])}


def shape_of(loop: Any) -> str:
    """What a checkpoint relies on: the nodes, their fixed edges, and the fields of the state."""
    edges = {
        name: sorted(
            write.channel
            for writer in node.writers
            for write in getattr(writer, "writes", ())
            if isinstance(getattr(write, "channel", None), str)
        )
        for name, node in loop.nodes.items()
    }
    shape = [edges, sorted(filter(is_users_channel, loop.specs))]
    return hashlib.sha256(json.dumps(shape, sort_keys=True).encode()).hexdigest()[:16]


def is_users_channel(name: str) -> bool:
    return not name.startswith(("__", "branch:", "join:")) and name != GUARD


def _is_interrupt(error: BaseException | None) -> bool:
    return any(cls.__name__ == "GraphInterrupt" for cls in type(error).__mro__)
