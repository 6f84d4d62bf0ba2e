"""The runs, tasks and saves of any framework, reported as points and events."""

import contextlib
import functools
import hashlib
import inspect
import itertools
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ..core import Probe, Task, current_job, current_task, label, setting
from ..plain import plain
from ..sources import Stack

# Frameworks nest, and steps are compared within a number. LangGraph counts its graphs up from 0.
_level_numbers = itertools.count(-1, -1)
_OF_JOBS = next(_level_numbers)  # All are one step of it, since they may come in any order.
_levels_without_state = {_OF_JOBS}
_awaiting: ContextVar[Callable[[], Any] | None] = ContextVar("drillkit_awaiting", default=None)


@dataclass
class _Level:
    """Tasks that follow each other: those of one thread, or those that one task starts.

    Where several runs share a thread, each is a `strand` with a level of its own.
    """

    number: int = field(default_factory=lambda: next(_level_numbers))
    step: int = -1
    running: int = 0
    unsaved: dict[str, int] = field(default_factory=dict)
    """The step of each such task."""


class Flow:
    def __init__(self, probe: Probe, framework: str, has_state: bool = True) -> None:
        """Without `has_state`, a pipeline that one of its tasks calls is a run of its own."""
        self.probe, self._framework, self._has_state = probe, framework, has_state
        self._levels: defaultdict[Hashable, _Level] = defaultdict(_Level)
        self._lock = threading.Lock()
        self._caller: Stack = ()

    @contextlib.contextmanager
    def run(
        self,
        thread: str,
        nodes: Iterable[str] = (),
        saver: str | None = None,
        resumes: bool = False,
        names_its_tasks: bool = True,
    ) -> Iterator[None]:
        """One call of a pipeline. One that a task makes is only part of that task.

        Without `names_its_tasks`, the thread is no part of any name, and tasks are given None.
        """
        if is_nested():
            yield
            return
        probe, nodes = self.probe, sorted(nodes)
        self._caller = probe.sources.stack()[:1]
        name = probe.number(
            "run", probe.graph_starting(thread if names_its_tasks else None) + "run"
        )
        probe.reach("start", name)
        probe.graphs_running += 1
        probe.tell(
            "run",
            framework=self._framework,
            thread=thread,
            new_input=not resumes,
            found_checkpoint=resumes,
            durability="sync",
            saver=saver,
            shape=hashlib.sha256(repr(nodes).encode()).hexdigest()[:16],
            nodes=nodes,
        )
        try:
            yield
            probe.reach("finished", name)
        finally:
            probe.graphs_running -= 1
            probe.graph_ended()

    @contextlib.contextmanager
    def task(
        self,
        thread: str | None,
        node: str,
        step: int | None = None,
        ahead_of_saves: bool = False,
        strand: Hashable = None,
        functions: Iterable[Any] = (),
        index: int | None = None,
    ) -> Iterator[None]:
        """With no `step`, tasks that overlap in time share one, and so need not keep an order.

        The node is said to be defined at the first of `functions` that is the user's.
        `index` tells it from the other tasks of its node in this step.
        """
        probe, outer, sources = self.probe, current_task.get(), self.probe.sources
        probe.define(
            node, lambda: sources.definition(*functions) or sources.stack()[:1] or self._caller
        )
        prefix = f"{outer.name}/" if outer else probe.graph_starting(thread)
        with self._lock:
            level = self._level(thread, outer, strand)
            level.step = level.step + (not level.running) if step is None else step
            level.running += 1
            if not self._has_state:
                _levels_without_state.add(level.number)
            position = (*(outer.position if outer else ()), (level.number, level.step))
        name = prefix + label(node) + f"[{index}]" * (index is not None)
        task = Task(probe.number("task", name), position)

        def ending() -> None:
            with self._lock:
                level.running -= 1
                level.unsaved[task.name] = position[-1][1]

        with self._running(task, ahead_of_saves, ending):
            yield

    def branch(self, name: str, step: int, strand: Hashable) -> Task:
        """It holds tasks as a task would, but has no points. Branches of a step keep no order."""
        outer = current_task.get()
        prefix = f"{outer.name}/" if outer else self.probe.graph_starting(None)
        level = self._level(None, outer, strand)
        return Task(prefix + name, (*(outer.position if outer else ()), (level.number, step)))

    @contextlib.contextmanager
    def job(
        self, node: str, functions: Iterable[Any] = (), settings: Mapping[str, int] | None = None
    ) -> Iterator[str]:
        """A task that a worker has taken from a queue. Gives the task's name.

        `settings` are those that decide what becomes of it when it is killed.
        """
        probe, outer = self.probe, current_job.get()
        probe.define(node, lambda: probe.sources.definition(*functions))
        current_job.set(
            job := probe.job_starting(node)._replace(settings=tuple((settings or {}).items()))
        )
        try:
            with self._running(Task(job.name, ((_OF_JOBS, 0),)), False, lambda: None):
                yield job.name
        finally:
            current_job.set(outer)

    @contextlib.contextmanager
    def _running(
        self, task: Task, ahead_of_saves: bool, at_its_end: Callable[[], None]
    ) -> Iterator[None]:
        probe, outer = self.probe, current_task.get()
        probe.task_started(task, ahead_of_saves)
        probe.reach("before", task.name)
        current_task.set(task)
        ending = "interrupted"
        try:
            with _what_awaits_a_task():
                yield
            ending = "returned"
        except Exception:
            ending = "raised"
            raise
        finally:
            current_task.set(outer)
            at_its_end()
            probe.task_ended(task, ending, ())
            if ending != "interrupted":
                probe.reach("returned", task.name)

    def go_on_from(self, thread: str, step: int, strand: Hashable = None) -> None:
        """A resume counts steps on from its checkpoint, by which a swap's boundary is known."""
        self._level(thread, current_task.get(), strand).step = step - 1

    def stored(self, thread: str | None, is_a_point: bool = True, strand: Hashable = None) -> None:
        """The tasks that have ended are now part of a checkpoint."""
        with self._lock:
            level = self._level(thread, current_task.get(), strand)
            names, level.unsaved = level.unsaved, {}
        for name in names:
            self.probe.tell("task-stored", name=name)
        self.probe.tell("checkpoint-stored", thread=thread)
        if names and is_a_point:
            self.probe.reach("saved", min(names, key=lambda name: (-names[name], name)))

    def state(self, thread: str, values: object, cut: Callable[[Any], Any] | None = None) -> None:
        """`cut` says what counts of an object that is not plain data."""
        if not is_nested():
            self.probe.state_stored(thread, functools.partial(plain, values, cut))
            self.probe.tell_states()

    def _level(self, thread: str | None, outer: Task | None, strand: Hashable) -> _Level:
        return self._levels[outer or thread, strand]


def within_the_next_task(
    context: Callable[[], Any] | None,
) -> contextlib.AbstractContextManager[None]:
    """For a call that may be replayed: `context()` is entered only if a task really begins."""
    return setting(_awaiting, context)


@contextlib.contextmanager
def _what_awaits_a_task() -> Iterator[None]:
    with (_awaiting.get() or contextlib.nullcontext)(), within_the_next_task(None):
        yield


def is_nested() -> bool:
    """Whether a framework's task is running, which answers for the state. A mark stores none."""
    task = current_task.get()
    return bool(task and any(number not in _levels_without_state for number, _ in task.position))


def within(function: Any, context: Callable[[], Any]) -> Any:
    """The same function, as sync or async as it was, with each call inside a new `context()`."""

    def call(*args: Any, **options: Any) -> Any:
        with context():
            return function(*args, **options)

    async def acall(*args: Any, **options: Any) -> Any:
        with context():
            return await function(*args, **options)

    return functools.wraps(function)(acall if inspect.iscoroutinefunction(function) else call)
