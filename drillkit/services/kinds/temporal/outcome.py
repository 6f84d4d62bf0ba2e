"""How a trial's workflows have ended, to be compared; and in words, if one has ended badly."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import JsonValue
from temporalio.api.enums.v1 import RetryState, WorkflowTaskFailedCause

from drillkit.records.history import Setback
from drillkit.services.kind import Outcome
from drillkit.services.kinds.temporal.clock import TIMED_OUT
from drillkit.services.kinds.temporal.keys import TemporalService
from drillkit.services.kinds.temporal.messages import attributes_of, value_of, words_for
from drillkit.services.kinds.temporal.tasks import Failures
from drillkit.services.kinds.temporal.waits import Waits
from drillkit.services.kinds.temporal.workflows import Workflow
from drillkit.services.ledger import MOST_LEASES

_NONDETERMINISTIC = WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR
_OF_NONDETERMINISM = "TMPRL1100"
_OF_A_LOCAL_ACTIVITY = "core_local_activity"
_BY_RETRY_STATE = {
    RetryState.RETRY_STATE_MAXIMUM_ATTEMPTS_REACHED: Setback.NOT_RETRIED,
    RetryState.RETRY_STATE_TIMEOUT: Setback.OUT_OF_TIME,
    RetryState.RETRY_STATE_NON_RETRYABLE_FAILURE: Setback.OUT_OF_TIME,
}
_EVENT = re.compile(r"HistoryEvent\(id: (\d+), \w+\)")


async def outcome_of(spec: TemporalService, waits: Waits, is_cut_short: bool) -> Outcome:
    await waits.read()
    states: dict[str, JsonValue] = {}
    stuck: list[str] = []
    failures: list[str] = []
    setbacks: list[Setback] = []
    for workflow in waits.workflows:
        runs, run = await waits.workflows.runs_of(workflow), workflow.info.execution.run_id
        events = runs[0]
        state = _state_of(workflow, events[-1]) | _activities_in(runs)
        status, failing = state["status"], waits.tasks.failures.get(run)
        setbacks += _setbacks(status, failing if workflow.is_open else None, events)
        if any(_OF_NONDETERMINISM in each for each in workflow.refusals.values()):
            setbacks.append(Setback.NONDETERMINISTIC)
        if words := _why_stuck(workflow, failing, events):
            stuck.append(f"left the workflow {workflow.type} stuck: {words}")
        for each in workflow.refusals.values():
            failures.append(f"had the workflow {workflow.type} {_with_events_named(each, events)}")
        sleeps = workflow.is_open and any(each.run_id == run for each in waits.clock.timers)
        # A kill uses leases too, so its trial would stop at another place than the baseline.
        if sleeps and is_cut_short:
            failures.append(
                f"left the workflow {workflow.type} running when time stopped, after {MOST_LEASES} "
                "timers and timeouts (set a `horizon` with fewer, and list `running` under `ends`)"
            )
        # What becomes of a child is for its parent to deal with.
        if status not in spec.ends and not workflow.is_a_child:
            unheard = (workflow.why_unheard(n, x.name) for n, x in enumerate(spec.approvals))
            words = _bad_end(workflow, status, state.get("failure", ""), sleeps)
            failures.append("; it ".join([words, *filter(None, unheard)]))
        # A child is terminated only a while after its parent has ended.
        parent = workflow.info.parent_execution.workflow_id
        is_orphaned = parent and all(each.id != parent for each in waits.workflows.open)
        if not (is_orphaned and status in ("running", "terminated")):
            states[workflow.id] = state
    return Outcome(states, next(iter(stuck + failures), ""), next(iter(setbacks), None))


def _state_of(workflow: Workflow, last_event: Any) -> dict[str, Any]:
    kind, last = attributes_of(last_event)
    is_late = kind == "workflow_execution_terminated" and last.reason == TIMED_OUT
    state: dict[str, Any] = {"workflow": workflow.type}
    state["status"] = "timed out" if is_late else workflow.status
    if kind == "workflow_execution_completed":
        state["result"] = value_of(last.result)
    elif kind == "workflow_execution_failed":
        state["failure"] = words_for(last.failure)
    if workflow.updates:
        state["updates"] = [each for _, each in sorted(workflow.updates.items())]
    if workflow.queries and workflow.is_open:
        state["queries"] = workflow.queries
    return state


def _activities_in(runs: Sequence[Sequence[Any]]) -> dict[str, Any]:
    """A compensation may have no other sign. They are not counted, since polling loops vary."""
    ends = {each for events in runs for each in _ends_of_activities(events)}
    names = sorted({name for name, _ in ends})
    return {
        "activities": {x: " and ".join(sorted(y for its, y in ends if its == x)) for x in names}
    }


def _ends_of_activities(events: Sequence[Any]) -> Iterator[tuple[str, str]]:
    """A history has only an activity's last attempt."""
    for kind, own in map(attributes_of, events):
        if kind in ("activity_task_completed", "activity_task_failed", "activity_task_timed_out"):
            _, scheduled = attributes_of(events[own.scheduled_event_id - 1])
            yield scheduled.activity_type.name, "completed" if "completed" in kind else "failed"
        elif kind == "marker_recorded" and own.marker_name == _OF_A_LOCAL_ACTIVITY:
            facts = value_of(own.details["data"])
            if isinstance(facts, dict) and not facts.get("backoff"):  # or it is tried again
                end = "failed" if own.HasField("failure") else "completed"
                yield str(facts.get("activity_type")), end


def _why_stuck(workflow: Workflow, failing: Failures | None, events: Sequence[Any]) -> str:
    if not workflow.is_open:
        return ""
    if failing:
        return _with_events_named(failing.message, events)
    for each in workflow.description.pending_activities:
        name, queue = each.activity_type.name, each.activity_options.task_queue.name
        if each.last_failure.HasField("application_failure_info"):
            return f"{name} keeps failing, with {words_for(each.last_failure)}"
        return f"no worker finished {name}, of the task queue {queue}"
    if workflow.has_a_task:
        return f"no worker took its task from the task queue {workflow.info.task_queue}"
    return ""


def _with_events_named(message: str, events: Sequence[Any]) -> str:
    """The SDK names the event that the code does not fit by its number and kind alone."""
    return _EVENT.sub(lambda found: _in_words(events, int(found[1])), message)


def _in_words(events: Sequence[Any], number: int) -> str:
    kind, own = attributes_of(events[min(number, len(events)) - 1])
    types = (getattr(own, x).name for x in ("activity_type", "workflow_type") if hasattr(own, x))
    return f"the history has, as event {number}, {' '.join([kind.replace('_', ' '), *types])}"


def _bad_end(workflow: Workflow, status: str, failure: str, sleeps: bool) -> str:
    words = f"left the workflow {workflow.type} {status}" + f" with {failure}" * bool(failure)
    if status == "running" and sleeps:
        return f"{words} (its timers go on; set a `horizon`, and allow that under `ends`)"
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
