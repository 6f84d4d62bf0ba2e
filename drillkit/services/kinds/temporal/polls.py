"""Answers a worker's polls: with a task, and with points around its taking; or else with time."""

import asyncio
import contextlib
import functools
import time
from typing import TYPE_CHECKING, Any

import grpc
from temporalio.api.enums.v1 import TaskQueueKind

from drillkit.probe.frameworks.temporal import NAME
from drillkit.records.attempts import TAKE, Attempt, Disposition
from drillkit.services.kind import StandIn
from drillkit.services.kinds.temporal.approvals import Approver
from drillkit.services.kinds.temporal.keys import NAMESPACE, TemporalService
from drillkit.services.kinds.temporal.server import Namespace
from drillkit.services.kinds.temporal.tasks import Queue, Task
from drillkit.services.kinds.temporal.waits import Waits
from drillkit.services.ledger import Ledger, NoAnswer, Origin, Witness

if TYPE_CHECKING:
    from drillkit.services.kinds.temporal.calls import Call

_TICK_SECONDS = 0.02
_LONG_POLL_SECONDS = 55
_BEFORE_THE_DEADLINE_SECONDS = 1
_FETCH_SECONDS = 70


def about(task: Task, service: str, method: str) -> Attempt:
    metadata: dict[str, Any] = {"queue": NAME, "job": task.job}
    return Attempt(service=service, method=method, path=f"/{task.type}", metadata=metadata)


class Polls:
    def __init__(
        self, stand_in: StandIn[TemporalService], ledger: Ledger, namespace: Namespace, waits: Waits
    ) -> None:
        self._name, self._site = stand_in.name, stand_in.site
        self._ledger, self._namespace, self._waits = ledger, namespace, waits
        self.shut_down: set[str] = set()
        """The keys of the workers that want their polls ended."""
        self._arrival = asyncio.Event()
        self._watchers: dict[Witness, asyncio.Task[None]] = {}
        self._approver = Approver(stand_in, ledger, namespace, waits)

    async def answer(self, call: "Call") -> Any:
        request, tasks = call.request, self._waits.tasks
        witness, queue = self._ledger.sender(call.origin), self._queue_for(call)
        if witness not in queue.pollers:
            queue.pollers.add(witness)
            self._waits.changed()
        if witness not in self._watchers:
            self._watchers[witness] = self._site.in_the_background(
                self._watch(witness, call.origin)
            )
        seconds = min(
            _LONG_POLL_SECONDS, (call.seconds or _FETCH_SECONDS) - _BEFORE_THE_DEADLINE_SECONDS
        )
        until, key = time.monotonic() + seconds, request.worker_instance_key
        while time.monotonic() < until and not (key and key in self.shut_down):
            self._ledger.living(witness)
            if not self._approver.is_answering and (task := tasks.next_for(witness, queue)):
                return await self._take(task, queue, witness, call.origin)
            # No task goes to a sticky queue, since no worker's wish for one is passed on.
            if request.task_queue.kind != TaskQueueKind.TASK_QUEUE_KIND_STICKY:
                tasks.fetch(queue, lambda: self._site.in_the_background(self._fetch(call, queue)))
            await self._next_arrival()
        return call.method.reply()

    def hand_over(self, task: Task, witness: Witness | None) -> None:
        task.holder, self._waits.tasks.held[task.message.task_token] = witness, task
        self._waits.changed()
        if not task.is_an_activity:
            self._waits.workflows.named(task.execution.workflow_id).is_owed_a_task = False
            self._waits.clock.rewrite(task.execution, task.message.history)
            task.message.attempt = 1  # An SDK reports no later one that fails.

    def wake(self) -> None:
        self._arrival.set()
        self._arrival = asyncio.Event()

    async def close(self) -> None:
        queues = self._waits.tasks.queues.values()
        own = [
            *self._watchers.values(),
            *self._approver.updates,
            *(x.fetching for x in queues if x.fetching),
        ]
        for each in own:
            each.cancel()
        await asyncio.gather(*own, return_exceptions=True)

    async def _next_arrival(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_BEFORE_THE_DEADLINE_SECONDS / 2):
                await self._arrival.wait()

    def _queue_for(self, call: "Call") -> Queue:
        """Under worker versioning, the server chooses among the builds that poll."""
        request, is_of_activities = call.request, "Activity" in call.method.name
        options, older = request.deployment_options, request.worker_version_capabilities
        build = (
            options.deployment_name and options.build_id,
            older.use_versioning and older.build_id,
        )
        key = request.task_queue.name, is_of_activities, build
        return self._waits.tasks.queues.setdefault(key, Queue(*key[:2]))

    async def _fetch(self, call: "Call", queue: Queue) -> None:
        (request := call.method.request()).CopyFrom(call.request)
        request.worker_instance_key = ""
        known_as = request.namespace = request.namespace or NAMESPACE
        try:
            reply = await self._namespace.send(
                call.method, request, _FETCH_SECONDS, call.headers, known_as
            )
        except grpc.aio.AioRpcError:
            return  # As a worker would, the next poll tries again.
        if reply.task_token:
            queue.waiting.append(task := Task(reply))
            if task.execution.workflow_id:  # An activity can stand alone.
                self._waits.workflows.named(task.execution.workflow_id)
            self._waits.changed()
        self.wake()

    async def _take(self, task: Task, queue: Queue, witness: Witness, origin: Origin) -> Any:
        """A kill at the taking of a workflow task would be the same as one at its completion."""
        tasks = self._waits.tasks
        queue.waiting.remove(task)
        tasks.drop_earlier(task)
        self.hand_over(task, witness)
        self.wake()  # Another poll fetches the next.
        if not task.is_an_activity:
            return task.message
        try:
            write = await self._ledger.write(about(task, self._name, TAKE), origin)
        except BaseException:
            tasks.forget(lambda each: each is task)
            task.holder = None
            queue.waiting.appendleft(task)
            raise
        if task.message.retry_policy.maximum_attempts != 1:
            self._ledger.took_job(origin, functools.partial(self._put_back, task, queue))
        try:
            await write(Disposition.COMMITTED, None)
        except BaseException:
            task.holder = None  # It never hears of it.
            raise
        return task.message

    async def _put_back(self, task: Task, queue: Queue) -> None:
        """As if its completion had come too late for its timeout."""
        (message := type(task.message)()).CopyFrom(task.message)
        message.attempt += 1
        queue.waiting.append(Task(message))
        self._waits.changed()
        self.wake()

    async def _watch(self, witness: Witness, origin: Origin) -> None:
        """While all is at rest, it has the answers given that are due, and then says so."""
        ledger, approver = self._ledger, self._approver
        ledger.polls.pollers.add(witness.process)
        with contextlib.suppress(NoAnswer):
            while ledger.living(witness):
                if await self._waits.is_at_rest() and not approver.is_answering:
                    if await approver.act(witness, origin):
                        self.wake()
                    else:
                        ledger.polls.add(witness, witness.process, self._name, False)
                await asyncio.sleep(_TICK_SECONDS)
