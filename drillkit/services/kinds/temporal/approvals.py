"""Plays the person who answers a waiting workflow, with a signal or an update."""

import uuid
from typing import Any, NamedTuple

from drillkit.services.kinds.temporal.keys import Approval, TemporalService
from drillkit.services.kinds.temporal.messages import payloads_of
from drillkit.services.kinds.temporal.server import IDENTITY, Namespace
from drillkit.services.kinds.temporal.workflows import Workflow, Workflows


class Question(NamedTuple):
    workflow: Workflow
    number: int
    approval: Approval


def open_question(spec: TemporalService, workflows: Workflows) -> Question | None:
    """Each workflow gets those that fit it in their order, once each, while it only waits."""
    for workflow in workflows.open:
        if workflow.has_a_task or workflow.description.pending_activities:
            continue
        for number, approval in enumerate(spec.approvals):
            is_its = approval.workflow == workflow.type or not (
                approval.workflow or workflow.is_a_child
            )
            is_due = approval.after is None or approval.after in workflow.completed
            if is_its and is_due and number not in workflow.answered:
                return Question(workflow, number, approval)
    return None


async def send(question: Question, namespace: Namespace) -> Any:
    """An update returns only once a worker has dealt with it, and gives its outcome."""
    approval, request_id = question.approval, str(uuid.uuid4())
    execution = {"workflow_id": question.workflow.id}
    answer = payloads_of(approval.answer) if "answer" in approval.model_fields_set else None
    if approval.signal:
        await namespace.ask_if_there(
            "SignalWorkflowExecution",
            workflow_execution=execution,
            signal_name=approval.signal,
            input=answer,
            identity=IDENTITY,
            request_id=request_id,
        )
        return None
    reply = None
    while not (reply and reply.HasField("outcome")):  # The server ends a long wait by itself.
        reply = await namespace.ask_if_there(
            "UpdateWorkflowExecution",
            workflow_execution=execution,
            wait_policy={"lifecycle_stage": "UPDATE_WORKFLOW_EXECUTION_LIFECYCLE_STAGE_COMPLETED"},
            request={
                "meta": {"update_id": request_id, "identity": IDENTITY},
                "input": {"name": approval.update, "args": answer},
            },
        )
        if not reply:
            return None
    return reply.outcome
