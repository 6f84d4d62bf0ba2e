"""Plays the person who answers a waiting workflow by a signal or an update, and queries it."""

import asyncio
import contextlib
import uuid
from collections import Counter
from typing import Any, NamedTuple

import grpc

from drillkit.probe.core import label
from drillkit.records.attempts import Attempt
from drillkit.records.points import Point, PointKind
from drillkit.services.kind import StandIn
from drillkit.services.kinds.temporal.keys import NUMBER, UNHEARD, Approval, TemporalService
from drillkit.services.kinds.temporal.messages import payloads_of, value_of, words_for
from drillkit.services.kinds.temporal.server import IDENTITY, Namespace
from drillkit.services.kinds.temporal.waits import Waits
from drillkit.services.kinds.temporal.workflows import Workflow
from drillkit.services.ledger import Ledger, LostReply, Origin, Witness

_OF_EVERY_SDK = "__stack_trace"
_OF_HANDLERS = "__temporal_workflow_metadata"
_DEALT_WITH = {"lifecycle_stage": "UPDATE_WORKFLOW_EXECUTION_LIFECYCLE_STAGE_COMPLETED"}


class Question(NamedTuple):
    workflow: Workflow
    number: int
    approval: Approval


class Approver:
    def __init__(
        self, stand_in: StandIn[TemporalService], ledger: Ledger, namespace: Namespace, waits: Waits
    ) -> None:
        self._name, self._spec, self._site = stand_in.name, stand_in.spec, stand_in.site
        self._ledger, self._namespace, self._waits = ledger, namespace, waits
        self.is_answering = False
        """No task is to go out meanwhile, so that a kill just after an answer finds it unread."""
        self.updates: list[asyncio.Task[None]] = []
        self._asked: Counter[tuple[Witness, str]] = Counter()
        self._queried: dict[str, object] = {}

    async def act(self, witness: Witness, origin: Origin) -> bool:
        """For when all is at rest. Returns whether there was anything to do."""
        if question := self._open_question():
            is_unchecked = question.number not in question.workflow.signals
            if is_unchecked and question.approval.signal and not self._ledger.trial.kills:
                with self._waits.changing():
                    signals = await self._signals_of(question.workflow)
                    question.workflow.signals[question.number] = signals
                return True
            self.is_answering = True
            try:
                await self._answer(question, witness, origin)
            finally:
                self.is_answering = False
            return True
        for workflow in self._waits.workflows.open if "running" in self._spec.ends else ():
            # A new worker has what it knows from a replay, so it is asked again.
            moment = workflow.info.execution.run_id, workflow.info.history_length
            now = moment, self._waits.tasks.pollers
            if not workflow.is_a_child and self._queried.get(workflow.id) != now:
                self._queried[workflow.id] = now
                with self._waits.changing():
                    await self._query(workflow)
                return True
        return False

    def _open_question(self) -> Question | None:
        """Each workflow gets those that fit it in their order, once each, while it only waits."""
        for workflow in self._waits.workflows.open:
            if workflow.has_a_task or workflow.description.pending_activities:
                continue
            for number, approval in enumerate(self._spec.approvals):
                fits = approval.workflow == workflow.type
                fits = fits or not (approval.workflow or workflow.is_a_child)
                is_due = approval.after is None or approval.after in workflow.completed
                if fits and is_due and number not in workflow.answered:
                    return Question(workflow, number, approval)
        return None

    async def _answer(self, question: Question, witness: Witness, origin: Origin) -> None:
        workflow, number, approval = question
        name = "/".join(label(each) for each in (witness.process, approval.name) if each)
        self._asked[witness, name] += 1
        if (count := self._asked[witness, name]) > 1:
            name += f"#{count}"
        await self._ledger.pass_through(witness, Point(PointKind.WAITING, name), origin)
        workflow.answered.add(number)
        workflow.is_owed_a_task = True
        with self._waits.changing():
            if approval.signal:
                await self._signal(question)
            else:
                self.updates.append(self._site.in_the_background(self._update(question)))
        method = "SIGNAL" if approval.signal else "UPDATE"
        facts: dict[str, Any] = {NUMBER: number}
        if words := workflow.why_unheard(number, approval.name):
            facts[UNHEARD] = f"{workflow.type} {words}"
        attempt = Attempt(
            service=self._name, method=method, path=f"/{approval.name}", metadata=facts
        )
        with contextlib.suppress(LostReply):  # It is no reply to the worker.
            await self._ledger.wrote(attempt, origin)

    async def _signals_of(self, workflow: Workflow) -> list[str] | None:
        """The server takes a signal of any name. None if the worker does not say which it knows."""
        own = {"execution": workflow.info.execution, "query": {"query_type": _OF_HANDLERS}}
        try:
            reply = await self._namespace.ask("QueryWorkflow", **own)
        except grpc.aio.AioRpcError:
            return None
        facts: Any = value_of(reply.query_result)
        if not (isinstance(facts, dict) and "definition" in facts):  # as behind a codec
            return None
        names = [each.get("name") for each in facts["definition"].get("signalDefinitions", ())]
        return names if all(names) else None  # A handler with no name takes them all.

    async def _signal(self, question: Question) -> None:
        await self._namespace.ask_if_there(
            "SignalWorkflowExecution",
            workflow_execution={"workflow_id": question.workflow.id},
            signal_name=question.approval.name,
            input=payloads_of(question.approval.arguments),
            identity=IDENTITY,
        )

    async def _update(self, question: Question) -> None:
        """Like an SDK, it asks under one id until a worker has dealt with it."""
        workflow, number, approval = question
        request = {
            "meta": {"update_id": str(uuid.uuid4()), "identity": IDENTITY},
            "input": {"name": approval.name, "args": payloads_of(approval.arguments)},
        }
        execution, reply = {"workflow_id": workflow.id}, None
        while not (reply and reply.HasField("outcome")):
            reply = await self._ask(
                workflow,
                f"fail the update {approval.name}",
                "UpdateWorkflowExecution",
                workflow_execution=execution,
                wait_policy=_DEALT_WITH,
                request=request,
            )
            if not reply:
                return
        if reply.outcome.HasField("failure"):
            words = words_for(reply.outcome.failure)
            workflow.refusals[number] = f"fail the update {approval.name}: {words}"
        else:
            workflow.updates[number] = {approval.name: value_of(reply.outcome.success)}

    async def _query(self, workflow: Workflow) -> None:
        """Any query makes a worker replay, which shows if its code no longer fits the history."""
        for name in self._spec.queries or [_OF_EVERY_SDK]:
            own = {"execution": workflow.info.execution, "query": {"query_type": name}}
            reply = await self._ask(workflow, f"fail the query {name}", "QueryWorkflow", **own)
            if reply and self._spec.queries:
                workflow.queries[name] = value_of(reply.query_result)

    async def _ask(self, workflow: Workflow, words: str, method: str, **fields: Any) -> Any:
        """None after an error, which counts against the workflow until the same call succeeds."""
        try:
            reply = await self._namespace.ask(method, **fields)
        except grpc.aio.AioRpcError as error:
            workflow.refusals[words] = f"{words}: {error.details()}"
            return None
        workflow.refusals.pop(words, None)
        return reply
