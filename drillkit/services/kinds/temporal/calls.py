"""Answers the calls of one trial: with points around those that change something."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import grpc

from drillkit.records.attempts import ACK, Attempt, Disposition
from drillkit.records.history import Setback
from drillkit.services.kind import Outcome, StandIn
from drillkit.services.kinds.temporal.keys import NAMESPACE, TemporalService
from drillkit.services.kinds.temporal.messages import Method, attributes_of, has_field, words_for
from drillkit.services.kinds.temporal.outcome import outcome_of
from drillkit.services.kinds.temporal.polls import Polls, about
from drillkit.services.kinds.temporal.server import Namespace
from drillkit.services.kinds.temporal.starts import Starts
from drillkit.services.kinds.temporal.tasks import Task
from drillkit.services.kinds.temporal.waits import Waits
from drillkit.services.ledger import CUT_SHORT, Ledger, Origin

_POLLS = ("PollWorkflowTaskQueue", "PollActivityTaskQueue")
_REPORTS = tuple(f"RespondActivityTask{x}" for x in ("Completed", "Failed", "Canceled"))
_MESSAGES = {
    "StartWorkflowExecution": "START",
    "SignalWithStartWorkflowExecution": "START",
    "ExecuteMultiOperation": "START",
    "SignalWorkflowExecution": "SIGNAL",
    "UpdateWorkflowExecution": "UPDATE",
    "RequestCancelWorkflowExecution": "CANCEL",
    "TerminateWorkflowExecution": "TERMINATE",
}
_MAY_WAIT = ("UpdateWorkflowExecution", "ExecuteMultiOperation")
_OTHER_CHANGES = ("Create", "Delete", "Patch", "ResetWorkflow", "Start", "UpdateSchedule")
_OF_THE_NAMESPACE = ("RegisterNamespace", "UpdateNamespace", "DeleteNamespace")
_MAKE_THE_SERVER_CALL = ("completion_callbacks", "compute_config")
_UNSEEN_COMMANDS = (
    "signal_external_workflow_execution",
    "request_cancel_external_workflow_execution",
)


class Refused(Exception):
    """The call would reach beyond the trial."""


class Call(NamedTuple):
    method: Method
    request: Any
    origin: Origin
    headers: tuple[tuple[str, str], ...]
    seconds: float | None


class Calls:
    def __init__(
        self, stand_in: StandIn[TemporalService], ledger: Ledger, namespace: Namespace
    ) -> None:
        self._name, self._spec, self._site = stand_in.name, stand_in.spec, stand_in.site
        self._ledger, self._namespace, self.fail = ledger, namespace, stand_in.site.fail
        self.waits = Waits(namespace, ledger, self._spec.horizon)
        self._polls = Polls(stand_in, ledger, namespace, self.waits)
        self._starts = Starts(ledger, self._spec.rejoin)

    async def answer(self, call: Call) -> Any:
        name, request = call.method.name, call.request
        if has_field(request, _MAKE_THE_SERVER_CALL):
            raise Refused("drillkit does not let the server call an address or start workers")
        self._starts.note(request)
        if name in _POLLS:
            return await self._polls.answer(call)
        if name == "ShutdownWorker":
            self._polls.shut_down.add(request.worker_instance_key)
            self._polls.wake()
        if name in (*_OF_THE_NAMESPACE, "ShutdownWorker"):
            return call.method.reply()
        if name in _MESSAGES:
            return await self._send_message(call)
        if task := self.waits.tasks.held.get(getattr(request, "task_token", b"")):
            if name == "RespondWorkflowTaskCompleted":
                return await self._complete(call, task)
            if name in (*_REPORTS, "RespondWorkflowTaskFailed", "RespondQueryTaskCompleted"):
                return await self._report(call, task)
        if name.removesuffix("ById") in _REPORTS and name.endswith("ById"):
            ids = request.workflow_id, request.activity_id
            self.waits.tasks.forget(
                lambda x: (
                    x.is_an_activity and (x.execution.workflow_id, x.message.activity_id) == ids
                )
            )
            self.waits.changed()
        if name.startswith(_OTHER_CHANGES):
            self._ledger.uncompared.append(
                f"{name} at {self._name} (a call that is only passed on)"
            )
        is_waiting = name == "PollWorkflowExecutionUpdate" or getattr(
            request, "wait_new_event", False
        )
        with self._awaiting(call) if is_waiting else contextlib.nullcontext():
            reply = await self._forward(call)
        if name == "GetWorkflowExecutionHistory":
            self.waits.clock.rewrite(request.execution, reply.history)
        return reply

    async def outcome(self) -> Outcome:
        outcome = await outcome_of(self._spec, self.waits, CUT_SHORT in self._ledger.uncompared)
        if self._starts.has_repeated:
            return outcome._replace(setback=Setback.STARTED_AGAIN)
        return outcome

    async def close(self) -> None:
        await self._polls.close()

    async def _forward(self, call: Call) -> Any:
        known_as = getattr(call.request, "namespace", "") or NAMESPACE
        if hasattr(call.request, "namespace"):
            call.request.namespace = known_as
        if call.method.name == "DescribeNamespace":
            call.request.id = ""
        return await self._namespace.send(
            call.method, call.request, call.seconds, call.headers, known_as
        )

    @contextlib.contextmanager
    def _awaiting(self, call: Call) -> Iterator[None]:
        self._ledger.polls.awaiting[witness := self._ledger.sender(call.origin)] += 1
        try:
            yield
        finally:
            self._ledger.polls.awaiting[witness] -= 1

    async def _to_the_end(self, call: Call, work: Any) -> Any:
        """What the server has been asked is noted, also if the sender dies meanwhile."""
        with self.waits.changing():
            return await asyncio.shield(self._site.attend(work, call.origin))

    async def _send_message(self, call: Call) -> Any:
        request, method, waits = call.request, _MESSAGES[call.method.name], self.waits
        witness = self._ledger.sender(call.origin)
        waits.clients.add(witness)
        if call.method.name == "ExecuteMultiOperation" and request.operations:
            request = request.operations[0].start_workflow
        if hasattr(request, "request_eager_execution"):
            request.request_eager_execution = False  # Every task goes through a poll.
        workflow_id, subject = _subject_of(request)
        write = await self._ledger.write(
            Attempt(service=self._name, method=method, path=f"/{subject}"), call.origin
        )
        waits.workflows.named(workflow_id)
        if call.method.name in _MAY_WAIT:
            waits.changed()
            with self._awaiting(call):
                reply = await self._forward(call)
        elif call.method.name == "StartWorkflowExecution":
            start = self._starts.start(request, witness, lambda: self._forward(call))
            reply = await self._to_the_end(call, start)
        else:
            reply = await self._to_the_end(call, self._forward(call))
        waits.workflows.named(workflow_id)
        waits.changed()
        await write(Disposition.COMMITTED, None)
        return reply

    async def _complete(self, call: Call, task: Task) -> Any:
        """A workflow task. Its points are named after the first thing that it sets off."""
        request, waits = call.request, self.waits
        request.ClearField("sticky_attributes")  # Or its next task would wait for a dead worker.
        commands = list(map(attributes_of, request.commands))
        for kind, own in commands:
            if kind == "schedule_activity_task":
                own.request_eager_execution = False

        async def apply() -> Any:
            workflow = waits.workflows.named(task.execution.workflow_id)
            try:
                reply = await self._forward(call)
            except grpc.aio.AioRpcError as error:
                if error.code() is grpc.StatusCode.INVALID_ARGUMENT and task.holder:
                    waits.tasks.note_failure(task, task.holder, 0, error.details())
                raise
            finally:
                waits.tasks.forget(lambda each: each is task)
            waits.tasks.failures.pop(task.execution.run_id, None)
            waits.clock.note(task.execution, request.commands)
            workflow.is_owed_a_task = any(kind in _UNSEEN_COMMANDS for kind, _ in commands)
            if reply.workflow_task.task_token:
                self._polls.hand_over(Task(reply.workflow_task), task.holder)
            return reply

        if not (step := next(filter(None, (_step_of(*each) for each in commands)), "")):
            self._ledger.sender(call.origin)
            return await self._to_the_end(call, apply())
        attempt = about(task, self._name, ACK).model_copy(update={"path": f"/{task.type}/{step}"})
        write = await self._ledger.write(attempt, call.origin)
        reply = await self._to_the_end(call, apply())
        await write(Disposition.COMMITTED, None)
        return reply

    async def _report(self, call: Call, task: Task) -> Any:
        name, tasks, witness = call.method.name, self.waits.tasks, self._ledger.sender(call.origin)
        if name == "RespondWorkflowTaskFailed":
            tasks.note_failure(task, witness, call.request.cause, words_for(call.request.failure))

        async def apply() -> Any:
            try:
                reply = await self._forward(call)
            finally:
                tasks.forget(lambda each: each is task)
            if name == "RespondActivityTaskCompleted":
                self.waits.workflows.named(task.execution.workflow_id).completed.add(task.type)
            return reply

        if not task.is_an_activity:
            return await self._to_the_end(call, apply())
        write = await self._ledger.write(about(task, self._name, ACK), call.origin)
        reply = await self._to_the_end(call, apply())
        await write(Disposition.COMMITTED, None)
        return reply


def _subject_of(request: Any) -> tuple[str, str]:
    """The id of the workflow that a message is for, and the name of its type or handler."""
    if hasattr(request, "workflow_type"):
        return request.workflow_id, request.workflow_type.name
    update = request.request.input.name if hasattr(request, "request") else ""
    return request.workflow_execution.workflow_id, getattr(request, "signal_name", update)


def _step_of(kind: str, command: Any) -> str:
    match kind:
        case "schedule_activity_task":
            return str(command.activity_type.name)
        case "start_child_workflow_execution":
            return str(command.workflow_type.name)
        case "start_timer":
            return "timer"
        case "continue_as_new_workflow_execution":
            return "continue-as-new"
    return (
        "end" if kind in (f"{x}_workflow_execution" for x in ("complete", "fail", "cancel")) else ""
    )
