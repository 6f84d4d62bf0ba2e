"""The workflows of a trial, as the server describes them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue
from temporalio.api.enums.v1 import WorkflowExecutionStatus

from drillkit.services.kinds.temporal.server import Namespace


@dataclass
class Workflow:
    """All runs that have had one id."""

    id: str
    description: Any = None
    """Of its latest run, once that is known to the server."""
    completed: set[str] = field(default_factory=set)
    """The types of its activities that have."""
    answered: set[int] = field(default_factory=set)
    """The numbers of the approvals that it has had."""
    signals: dict[int, list[str] | None] = field(default_factory=dict)
    """Those that it had handlers for when each approval was due, as far as that is known."""
    updates: dict[int, JsonValue] = field(default_factory=dict)
    """The outcomes of those that were updates."""
    queries: dict[str, JsonValue] = field(default_factory=dict)
    refusals: dict[object, str] = field(default_factory=dict)
    """Of the scenario's updates and queries, in words that follow its type."""
    is_owed_a_task: bool = False
    """It has asked for something that no description shows, such as a signal to another."""

    @property
    def info(self) -> Any:
        return self.description.workflow_execution_info

    @property
    def type(self) -> str:
        return str(self.info.type.name)

    @property
    def is_a_child(self) -> bool:
        return bool(self.info.parent_execution.workflow_id)

    @property
    def status(self) -> str:
        name = WorkflowExecutionStatus.Name(self.info.status)
        return str(name).removeprefix("WORKFLOW_EXECUTION_STATUS_").lower().replace("_", " ")

    @property
    def is_open(self) -> bool:
        return self.status in ("running", "continued as new", "paused")

    @property
    def has_a_task(self) -> bool:
        return bool(self.description.HasField("pending_workflow_task"))

    def why_unheard(self, number: int, signal: str) -> str:
        if (known := self.signals.get(number)) is None or signal in known:
            return ""
        return f"had no handler for the signal {signal} (it has: {', '.join(known) or 'none'})"


class Workflows:
    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._known: dict[str, Workflow] = {}
        self._touched: set[str] = set()

    def __iter__(self) -> Iterator[Workflow]:
        return iter([each for each in self._known.values() if each.description])

    @property
    def open(self) -> list[Workflow]:
        return [each for each in self if each.is_open]

    def named(self, workflow_id: str) -> Workflow:
        """The next reading has it, even if it had ended: its id may be in use again."""
        self._touched.add(workflow_id)
        return self._known.setdefault(workflow_id, Workflow(workflow_id))

    async def read(self) -> None:
        due, self._touched = self._touched | {each.id for each in self.open}, set()
        for workflow in [each for each in self._known.values() if each.id in due]:
            workflow.description = await self._namespace.ask_if_there(
                "DescribeWorkflowExecution", execution={"workflow_id": workflow.id}
            )

    async def runs_of(self, workflow: Workflow) -> list[list[Any]]:
        """The events of its latest run, and then of those that it has continued."""
        runs, run_id = [], workflow.info.execution.run_id
        while run_id:
            runs.append(events := await self._events_of(workflow.id, run_id))
            run_id = events[
                0
            ].workflow_execution_started_event_attributes.continued_execution_run_id
        return runs

    async def _events_of(self, workflow_id: str, run_id: str) -> list[Any]:
        events: list[Any] = []
        execution, token = {"workflow_id": workflow_id, "run_id": run_id}, b""
        while token or not events:
            page = await self._namespace.ask(
                "GetWorkflowExecutionHistory", execution=execution, next_page_token=token
            )
            events += page.history.events
            token = page.next_page_token
        return events
