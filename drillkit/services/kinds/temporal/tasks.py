"""The tasks that the server has handed out: those that wait for a worker, and who has the others.

The relay polls the server itself, and never gives a poll up. A task that the server gave to the
poll of a dying worker would otherwise be gone until it timed out.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from drillkit.services.ledger import Ledger, Witness

_MOST_FAILURES = 3


@dataclass(eq=False)
class Task:
    message: Any
    """The server's reply to a poll."""
    holder: Witness | None = None

    @property
    def is_an_activity(self) -> bool:
        return hasattr(self.message, "activity_id")

    @property
    def is_a_query(self) -> bool:
        return not self.is_an_activity and self.message.HasField("query")

    @property
    def execution(self) -> Any:
        return self.message.workflow_execution

    @property
    def type(self) -> str:
        own = self.message.activity_type if self.is_an_activity else self.message.workflow_type
        return str(own.name)

    @property
    def job(self) -> str:
        """The same in each attempt."""
        own = self.message.activity_id if self.is_an_activity else "workflow"
        return f"{self.execution.run_id}/{own}"


@dataclass
class Failures:
    """Of a run's workflow tasks, in a row and in one process."""

    witness: Witness
    cause: int
    message: str
    count: int = 0


@dataclass
class Queue:
    name: str
    of_activities: bool
    waiting: deque[Task] = field(default_factory=deque)
    pollers: set[Witness] = field(default_factory=set)
    fetching: asyncio.Task[None] | None = None


class Tasks:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.queues: dict[Hashable, Queue] = {}
        self.held: dict[bytes, Task] = {}
        """By token."""
        self.failures: dict[str, Failures] = {}
        """By run."""

    def is_alive(self, witness: Witness | None) -> bool:
        return bool(witness and self._ledger.is_running(witness))

    @property
    def pollers(self) -> set[Witness]:
        return {x for each in self.queues.values() for x in each.pollers if self.is_alive(x)}

    def is_polled(self, name: str, of_activities: bool) -> bool:
        own = (
            x for x in self.queues.values() if (x.name, x.of_activities) == (name, of_activities)
        )
        return any(self.is_alive(x) for each in own for x in each.pollers)

    def fetch(self, queue: Queue, start: Callable[[], asyncio.Task[None]]) -> None:
        if not queue.fetching or queue.fetching.done():
            queue.fetching = start()

    def next_for(self, witness: Witness, queue: Queue) -> Task | None:
        return next((x for x in queue.waiting if not self._is_beyond(witness, x)), None)

    @property
    def are_in_work(self) -> bool:
        """A living worker has one, or is about to get one."""
        return any(self.is_alive(each.holder) for each in self.held.values()) or any(
            self.next_for(witness, queue)
            for queue in self.queues.values()
            for witness in filter(self.is_alive, queue.pollers)
        )

    @property
    def waiting(self) -> Iterator[Task]:
        return (x for each in self.queues.values() for x in each.waiting)

    def abandoned_workflow_tasks(self) -> list[Task]:
        own = (each for each in self.held.values() if not each.is_an_activity)
        return [each for each in own if not self.is_alive(each.holder)]

    def forget(self, is_over: Callable[[Task], bool]) -> None:
        self.held = {token: each for token, each in self.held.items() if not is_over(each)}
        for queue in self.queues.values():
            queue.waiting = deque(each for each in queue.waiting if not is_over(each))

    def drop_earlier(self, task: Task) -> None:
        """Attempts that have timed out by the real clock. A query is no attempt."""
        self.held = {x: y for x, y in self.held.items() if y.job != task.job or task.is_a_query}

    def note_failure(self, task: Task, witness: Witness, cause: int, message: str) -> None:
        run = task.execution.run_id
        before = (
            known.count if (known := self.failures.get(run)) and known.witness is witness else 0
        )
        self.failures[run] = Failures(witness, cause, message, before + 1)

    def _is_beyond(self, witness: Witness, task: Task) -> bool:
        """The server would have it fail for ever."""
        known = None if task.is_an_activity else self.failures.get(task.execution.run_id)
        is_hopeless = known and known.witness is witness and known.count >= _MOST_FAILURES
        return bool(is_hopeless) and not task.is_a_query
