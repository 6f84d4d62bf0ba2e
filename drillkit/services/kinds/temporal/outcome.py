"""How a trial's workflows have ended, to be compared; and in words, if one has ended badly."""

from collections.abc import Sequence
from typing import Any

from pydantic import JsonValue
from temporalio.api.enums.v1 import RetryState, WorkflowTaskFailedCause

from drillkit.common.wording import shortened
from drillkit.records.history import Setback
from drillkit.services.kind import Outcome
from drillkit.services.kinds.temporal.clock import TIMED_OUT
from drillkit.services.kinds.temporal.keys import TemporalService
from drillkit.services.kinds.temporal.messages import attributes_of, value_of
from drillkit.services.kinds.temporal.tasks import Failures
from drillkit.services.kinds.temporal.waits import Waits
from drillkit.services.kinds.temporal.workflows import Workflow

_NONDETERMINISTIC = WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR
_BY_RETRY_STATE = {
    RetryState.RETRY_STATE_MAXIMUM_ATTEMPTS_REACHED: Setback.NOT_RETRIED,
    RetryState.RETRY_STATE_TIMEOUT: Setback.OUT_OF_TIME,
    RetryState.RETRY_STATE_NON_RETRYABLE_FAILURE: Setback.OUT_OF_TIME,
}
_MOST_CHARACTERS = 400


async def outcome_of(spec: TemporalService, waits: Waits) -> Outcome:
    await waits.read()
    states: dict[str, JsonValue] = {}
    failures: list[str] = []
    setbacks: list[Setback] = []
    for workflow in waits.workflows:
        events = await waits.workflows.events_of(workflow)
        kind, last = attributes_of(events[-1])
        is_late = kind == "workflow_execution_terminated" and last.reason == TIMED_OUT
        status = "timed out" if is_late else workflow.status
        state: dict[str, JsonValue] = {"workflow": workflow.type, "status": status}
        if kind == "workflow_execution_completed":
            state["result"] = value_of(last.result)
        elif kind == "workflow_execution_failed":
            state["failure"] = words_for(last.failure)
        if workflow.updates:
            state["updates"] = [each for _, each in sorted(workflow.updates.items())]
        failing = waits.tasks.failures.get(workflow.info.execution.run_id)
        setbacks += _setbacks(status, failing if workflow.is_open else None, events)
        # What becomes of a child is for its parent to deal with, unless it can never go on.
        if words := _why_stuck(workflow, failing):
            failures.insert(0, f"left the workflow {workflow.type} stuck: {words}")
        elif workflow.is_a_child:
            continue
        elif status not in spec.ends:
            failures.append(_bad_end(workflow, status, str(state.get("failure", ""))))
        states[workflow.id] = state
    return Outcome(states, next(iter(failures), ""), next(iter(setbacks), None))


def words_for(failure: Any) -> str:
    causes = [failure.message]
    while failure.HasField("cause"):
        causes.append((failure := failure.cause).message)
    return shortened(": ".join(causes), _MOST_CHARACTERS)


def _why_stuck(workflow: Workflow, failing: Failures | None) -> str:
    if not workflow.is_open:
        return ""
    if failing:
        return shortened(failing.message, _MOST_CHARACTERS)
    for each in workflow.description.pending_activities:
        name, queue = each.activity_type.name, each.activity_options.task_queue.name
        if each.last_failure.HasField("application_failure_info"):
            return f"{name} keeps failing, with {words_for(each.last_failure)}"
        return f"no worker finished {name}, of the task queue {queue}"
    if workflow.has_a_task:
        return f"no worker took its task from the task queue {workflow.info.task_queue}"
    return ""


def _bad_end(workflow: Workflow, status: str, failure: str) -> str:
    words = f"left the workflow {workflow.type} {status}" + f" with {failure}" * bool(failure)
    if status == "running":
        return f"{words} (answer it under `approvals`, or allow that under `ends`)"
    return words


def _setbacks(status: str, failing: Failures | None, events: Sequence[Any]) -> list[Setback]:
    if failing and failing.cause == _NONDETERMINISTIC:
        return [Setback.NONDETERMINISTIC]
    if status == "timed out":
        return [Setback.OUT_OF_TIME]
    timed_out = (x for kind, x in map(attributes_of, events) if kind == "activity_task_timed_out")
    return [_BY_RETRY_STATE[x.retry_state] for x in timed_out if x.retry_state in _BY_RETRY_STATE]
