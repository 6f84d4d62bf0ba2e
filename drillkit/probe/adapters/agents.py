"""The loop that agent SDKs share: an agent's turn with its model, then the tools that it called.

Each is a task. A turn has an even step, and the calls of its reply share the next one.
"""

import contextlib
import itertools
import sys
import threading
from collections import Counter
from collections.abc import AsyncGenerator, Hashable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from ..core import Probe, Task, current_task, label, setting
from .conversation import Conversation
from .engines import is_in_a_workflow
from .flow import Flow
from .tools import is_no_failure

current_run: ContextVar["AgentRun | None"] = ContextVar("drillkit_agent_run", default=None)


class _Waits(BaseException):
    """Raised within a step, it ends that as one that has asked a question. It goes no further."""


class Agents:
    """The runs of one SDK."""

    def __init__(self, probe: Probe, framework: str) -> None:
        self.probe, self.flow = probe, Flow(probe, framework)
        self.turns = Counter[Hashable]()
        self.have_overlapped = False
        self._lanes: dict[tuple[Task | None, int], Hashable] = {}
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def run(
        self, thread: str, agents: Iterable[str], saver: str | None, resumes: bool = False
    ) -> Iterator["AgentRun"]:
        outer = current_run.get()
        saver = saver or (outer.saver if outer else None)  # as for a guardrail's agent
        with contextlib.ExitStack() as stack:
            stack.callback(current_run.set, outer)
            if is_in_a_workflow():
                run = AgentRun(self, thread, is_followed=False)
            else:
                lane = stack.enter_context(self._lane())
                stack.enter_context(self.flow.run(thread, agents, saver, resumes, False))
                run = AgentRun(self, thread, lane)
            run.saver = saver
            current_run.set(run)
            yield run

    def current(self) -> "AgentRun":
        """Outside any run, one that tells nothing."""
        return current_run.get() or AgentRun(self, "", is_followed=False)

    def state(self, thread: str, conversation: Conversation, **more: Any) -> None:
        if not is_in_a_workflow():
            self.flow.state(thread, {"messages": conversation.messages, **more})

    @contextlib.contextmanager
    def _lane(self) -> Iterator[int]:
        """Runs that overlap are numbered as they start, so that their tasks do not race for names.

        A run that its own caller has left unfinished overlaps nothing.
        """
        outer, caller = current_task.get(), _caller()
        with self._lock:
            free = (x for x in itertools.count(1) if self._lanes.get((outer, x), caller) == caller)
            self._lanes[outer, (lane := next(free))] = caller
            self.have_overlapped |= lane > 1
        try:
            yield lane
        finally:
            if self._lanes.get((outer, lane)) == caller:
                del self._lanes[outer, lane]


class AgentRun:
    saver: str | None = None

    def __init__(
        self, agents: Agents, thread: str, lane: int = 1, is_followed: bool = True
    ) -> None:
        self.thread, self.is_followed = thread, is_followed
        self._agents, self._flow, self._turns = agents, agents.flow, agents.turns
        self._outer, self._lane = current_task.get(), f"run{lane}" * (lane > 1)
        # Of runs that may overlap, none is known to come after another.
        self._strand: Hashable = self if agents.have_overlapped else thread
        self._holders: dict[Task | None, str] = {}
        """What has held tasks, each with its branch."""
        self._branch_of: dict[Task | None, str] = {}
        self._is_forked: set[Task | None] = set()

    def go_on_from(self, turns: int) -> None:
        """A resume counts on from its conversation, by which a swap's boundary is known."""
        key = self._outer, self._strand
        self._turns[key] = max(self._turns[key], turns)

    def turn(self, name: str, functions: Iterable[Any] = (), branch: str = "") -> "Step":
        """Of an agent, or of anything else that follows all before it in its branch."""
        return Step(self._task(name, functions, branch, None, is_a_turn=True))

    def call(
        self, name: str, functions: Iterable[Any] = (), index: int | None = None, branch: str = ""
    ) -> "Step":
        return Step(self._task(name, functions, branch, index, is_a_turn=False))

    def stored(self, branch: str | None = None, is_a_point: bool = True) -> None:
        """The tasks that have ended, in this branch or in all, are now part of a checkpoint."""
        for holder, own in list(self._holders.items()):
            if branch in (None, own):
                with setting(current_task, holder):
                    self._flow.stored(None, is_a_point, self._strand)

    def state(self, thread: str, conversation: Conversation) -> None:
        with setting(current_task, self._outer):
            self._agents.state(thread, conversation)

    def waits_for(self, tools: Iterable[str]) -> None:
        """It is about to end, with these calls unanswered."""
        probe = self._agents.probe
        for name in sorted(tools)[: self.is_followed]:
            outer = self._outer
            prefix = f"{outer.name}/" if outer else probe.graph_starting(None)
            lane = self._lane and f"{self._lane}/"
            probe.reach("waiting", probe.number("waiting", prefix + lane + label(name)))

    @contextlib.contextmanager
    def _task(
        self, name: str, functions: Iterable[Any], branch: str, index: int | None, is_a_turn: bool
    ) -> Iterator[None]:
        if not self.is_followed:
            yield
            return
        holder = self._holder(branch)
        self._holders[holder], key = branch, (holder, self._strand)
        self._is_forked.discard(holder)
        self._turns[key] += is_a_turn
        step = max(2 * self._turns[key] - 1 - is_a_turn, 0)
        task = self._flow.task(None, name, step, False, self._strand, functions, index)
        with setting(current_task, holder), task:
            self._branch_of[current_task.get()] = branch
            yield

    def _holder(self, branch: str) -> Task | None:
        """The running task, or within that a branch. Branches since its last task share a step."""
        task = current_task.get()
        own = branch.removeprefix(self._branch_of.get(task, "")).strip("/")
        if not (path := "/".join(filter(None, (self._lane * (task == self._outer), own)))):
            return task
        if task not in self._is_forked:
            self._is_forked.add(task)
            self._turns[task, self._strand] += 1
        return self._flow.branch(path, 2 * self._turns[task, self._strand] - 2, self._strand)


class Step:
    """A task as a context, which can also be ended before that is left."""

    def __init__(self, task: contextlib.AbstractContextManager[None]) -> None:
        self._task, self._stack = task, contextlib.ExitStack()

    def __enter__(self) -> "Step":
        self._outer = current_task.get()
        self._stack.enter_context(self._task)
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if error and is_no_failure(error):
            self.end(waits=True)
        elif error:
            self._stack.__exit__(kind, error, traceback)
        else:
            self.end()

    def end(self, waits: bool = False) -> None:
        with contextlib.suppress(_Waits), self._stack:
            if waits:
                raise _Waits

    def step_aside(self) -> None:
        """What follows is its caller's work, although the task has not ended."""
        current_task.set(self._outer)


def index_among(own: Any, calls: Sequence[tuple[Any, str]]) -> int | None:
    """`calls` are the ids and tools of one reply. None for a tool that it calls only once."""
    name = dict(calls).get(own)
    alike = [each for each, tool in calls if tool == name]
    return alike.index(own) if alike[1:] else None


async def apart(events: AsyncGenerator[Any, None]) -> AsyncGenerator[Any, None]:
    """A generator shares its consumer's context, whose work is no part of the generator's task."""

    def switch_to(values: tuple[Any, Any]) -> tuple[Any, Any]:
        left = current_task.get(), current_run.get()
        current_task.set(values[0])
        current_run.set(values[1])
        return left

    other = current_task.get(), current_run.get()
    try:
        async with contextlib.aclosing(events):
            async for event in events:
                other = switch_to(other)
                try:
                    yield event
                finally:
                    other = switch_to(other)
    finally:
        switch_to(other)


def _caller() -> Hashable:
    with contextlib.suppress(KeyError, RuntimeError):
        return id(sys.modules["asyncio"].current_task())
    return threading.get_ident()
