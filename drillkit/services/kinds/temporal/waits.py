"""Whether a trial's workflows only wait, and the leases that they then wait for."""

import asyncio
import contextlib
import functools
import math
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple

from drillkit.services.kinds.temporal.activities import BACKOFF, Activities, Activity
from drillkit.services.kinds.temporal.clock import TIMED_OUT, Clock, Timer
from drillkit.services.kinds.temporal.messages import seconds_of
from drillkit.services.kinds.temporal.server import IDENTITY, Namespace
from drillkit.services.kinds.temporal.tasks import Task, Tasks
from drillkit.services.kinds.temporal.workflows import Workflow, Workflows
from drillkit.services.ledger import Ledger, Witness

_WORKFLOW_TASK_SECONDS = 10
_DISPATCH_SECONDS = 10
"""For which the server is trusted to hand out a task that is due and polled for."""
_GRACE_SECONDS = 2
"""For a worker to begin polling another queue, and for a client to make its next call."""
_FRESH_SECONDS = 0.1
_PAST_THE_END_SECONDS = 0.002


class Lease(NamedTuple):
    due: float
    end: Callable[[], Awaitable[object]]
    is_of_the_dead: bool = False


class Waits:
    def __init__(self, namespace: Namespace, ledger: Ledger, horizon: float | None) -> None:
        self._horizon = ledger.started + (horizon or math.inf)
        self._namespace, self._ledger = namespace, ledger
        self.clock, self.tasks, self.workflows = Clock(), Tasks(ledger), Workflows(namespace)
        self._activities = Activities(namespace, self.clock)
        self.clients: set[Witness] = set()
        """The processes that have started a workflow, or sent one a message."""
        self._changes_under_way = 0
        self._changed_at, self._read_at = time.monotonic(), 0.0
        self._turn = asyncio.Lock()

    def changed(self) -> None:
        self._changed_at = time.monotonic()
        self._ledger.polls.forget()

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        self._changes_under_way += 1
        self.changed()
        try:
            yield
        finally:
            self._changes_under_way -= 1
            self.changed()

    async def is_at_rest(self) -> bool:
        """Nothing more happens until time passes, or until someone sends a message."""
        if self._turn.locked() or self._is_in_work:
            return False
        await self.read(_FRESH_SECONDS)
        quiet = time.monotonic() - self._changed_at
        is_stale = self._changed_at >= self._read_at
        return not (is_stale or self._is_in_work or quiet < max(self._graces(), default=0))

    async def read(self, unless_within: float = 0) -> None:
        async with self._turn:
            now = time.monotonic()
            if self._read_at <= max(self._changed_at, now - unless_within):
                await self.workflows.read()
                self._read_at = now

    @property
    def _is_in_work(self) -> bool:
        return bool(self._changes_under_way) or self.tasks.are_in_work

    def _graces(self) -> Iterator[float]:
        """For each thing that is about to happen by itself, how long that may take."""
        tasks, running = self.tasks, {each.id for each in self.workflows.open}
        handed_out = {each.job for each in (*tasks.held.values(), *tasks.waiting)}
        if any(each.execution.run_id not in tasks.failures for each in tasks.waiting):
            yield _GRACE_SECONDS
        for workflow in self.workflows.open:
            info = workflow.info
            is_due = workflow.has_a_task and f"{info.execution.run_id}/workflow" not in handed_out
            children = {each.workflow_id for each in workflow.description.pending_children}
            is_late = seconds_of(info.execution_time) > seconds_of(info.start_time)
            if is_due or (is_late and not workflow.has_a_task and info.history_length < 3):
                yield self._until_dispatch(info.task_queue, of_activities=False)
            elif (children - running or workflow.is_owed_a_task) and not workflow.has_a_task:
                yield _DISPATCH_SECONDS
        for activity in self._pending():
            if activity.job not in handed_out and not self._activities.backoff_of(activity):
                yield self._until_dispatch(activity.queue, of_activities=True)
        runs = {each.info.execution.run_id for each in self.workflows.open}
        if any(each.run_id in runs for each in self.clock.timers) and any(
            tasks.is_alive(x) and not self._ledger.polls.awaiting[x] for x in self.clients
        ):
            yield _GRACE_SECONDS  # It may be about to send what a timer waits for.

    def _until_dispatch(self, queue: str, of_activities: bool) -> float:
        return _DISPATCH_SECONDS if self.tasks.is_polled(queue, of_activities) else _GRACE_SECONDS

    def _pending(self) -> list[Activity]:
        return [
            Activity(workflow.info.execution, each)
            for workflow in self.workflows.open
            for each in workflow.description.pending_activities
        ]

    async def next_lease(self) -> float | None:
        """With no worker, only what the dead one held counts: a restart does not take days."""
        if self._is_in_work:
            return None
        await self.read(_FRESH_SECONDS)
        leases = list(self._leases())
        if not leases or not (self.tasks.pollers or any(x.is_of_the_dead for x in leases)):
            return None
        return max(0, min(each.due for each in leases) - self.clock.now()) + _PAST_THE_END_SECONDS

    async def pass_time(self, seconds: float) -> None:
        await self.read(_FRESH_SECONDS)
        async with self._turn:
            leases = sorted([*self._time_limits(), *self._leases()], key=lambda each: each.due)
            self.clock.skip(seconds)
            now = self.clock.now()
            for lease in (each for each in leases if each.due <= now):
                await lease.end()
                self.changed()

    def _leases(self) -> Iterator[Lease]:
        tasks, runs = self.tasks, {each.info.execution.run_id for each in self.workflows.open}
        for task in tasks.abandoned_workflow_tasks():
            due = self.clock.when(task.message.started_time) + _WORKFLOW_TASK_SECONDS
            yield Lease(due, functools.partial(self._take_back, task), True)
        in_work = {each.job for each in tasks.held.values() if tasks.is_alive(each.holder)}
        waiting = {each.job for each in tasks.waiting}
        for activity in (each for each in self._pending() if each.job not in in_work):
            is_untaken = activity.job in waiting or not activity.is_started
            if deadlines := list(self._activities.deadlines(activity, is_untaken)):
                due, option = min(deadlines, key=lambda each: each[0])
                yield Lease(due, functools.partial(self._end, activity, option), not is_untaken)
        for timer, due in list(self.clock.timers.items()):
            if timer.run_id in runs and due <= self._horizon:
                yield Lease(due, functools.partial(self._fire, timer))

    def _time_limits(self) -> Iterator[Lease]:
        """Nothing waits for these, but they pass with the time that does."""
        for workflow in self.workflows.open:
            config = workflow.description.execution_config
            more = workflow.description.workflow_extended_info
            for limit, end in (
                (config.workflow_run_timeout, more.run_expiration_time),
                (config.workflow_execution_timeout, more.execution_expiration_time),
            ):
                if seconds_of(limit) and seconds_of(end):
                    due = self.clock.deadline(end, limit)
                    yield Lease(due, functools.partial(self._time_out, workflow))

    async def _take_back(self, task: Task) -> None:
        """To a workflow, a task that has failed is the same as one that has timed out."""
        self.tasks.forget(lambda each: each is task)
        await self._namespace.ask_if_there(
            "RespondWorkflowTaskFailed",
            task_token=task.message.task_token,
            cause="WORKFLOW_TASK_FAILED_CAUSE_FORCE_CLOSE_COMMAND",
            identity=IDENTITY,
        )

    async def _end(self, activity: Activity, option: str) -> None:
        if option != BACKOFF:
            self.tasks.forget(lambda each: each.job == activity.job)
        await self._activities.end_wait(activity, option)

    async def _fire(self, timer: Timer) -> None:
        self.clock.fire(timer)
        await self._namespace.ask_if_there(
            "SignalWorkflowExecution",
            workflow_execution={"workflow_id": timer.workflow_id, "run_id": timer.run_id},
            signal_name=timer.signal,
            identity=IDENTITY,
        )

    async def _time_out(self, workflow: Workflow) -> None:
        await self._namespace.ask_if_there(
            "TerminateWorkflowExecution",
            workflow_execution=workflow.info.execution,
            reason=TIMED_OUT,
            identity=IDENTITY,
        )
