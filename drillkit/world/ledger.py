"""One trial's record of what reached the stand-ins, and the kill points at the wire."""

import re
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar
from urllib.parse import quote

from drillkit.records.history import Attempt, Disposition
from drillkit.records.points import Point, PointKind

T = TypeVar("T")

# A point's name must be the same in every run, so anything that may be an id is left out of it.
_MAY_BE_ID = re.compile(r"(?!v\d+$).*\d.*|.*[a-z][A-Z].*[a-z][A-Z].*|.{32,}")


class Origin(NamedTuple):
    """What tells which task sent a request."""

    port: int
    task: str | None = None


class Witness(Protocol):
    """The life that is running, as the ledger needs it."""

    def task_behind(self, origin: Origin) -> str: ...

    def reach(self, point: Point) -> None: ...

    def refuse(self, address: str) -> None: ...

    @property
    def at_aim(self) -> bool: ...


class NoAnswer(Exception):
    """The sender is to be killed, or is dead. It must get neither a reply nor an error."""


class Ledger:
    def __init__(self) -> None:
        self.attempts: list[Attempt] = []
        self._memories: dict[str, Any] = {}
        self._life = -1
        self._witness: Witness | None = None
        self._occurrences: Counter[tuple[str, str]] = Counter()

    def begin_life(self, witness: Witness) -> None:
        self._life += 1
        self._witness = witness
        self._occurrences.clear()

    def end_life(self) -> None:
        self._witness = None

    def memory(self, service: str, blank: Callable[[], T]) -> T:
        """What a stand-in remembers. It is kept here so that it ends with the trial."""
        if service not in self._memories:
            self._memories[service] = blank()
        memory: T = self._memories[service]
        return memory

    def refuse(self, address: str) -> None:
        if self._witness:
            self._witness.refuse(address)

    def read(self, attempt: Attempt, origin: Origin) -> None:
        self.attempts.append(self._stamp(attempt, origin)[1])

    def write(
        self, attempt: Attempt, origin: Origin, apply: Callable[[Attempt], tuple[Attempt, T]]
    ) -> T:
        """Apply a request between its two kill points, and return the reply to send."""
        witness, attempt = self._stamp(attempt, origin)
        request = self._name(attempt)
        witness.reach(Point(PointKind.RECEIVED, attempt.task, request))
        if witness.at_aim:
            self.attempts.append(attempt.model_copy(update={"disposition": Disposition.DROPPED}))
            raise NoAnswer
        attempt, reply = apply(attempt)
        self.attempts.append(attempt)
        witness.reach(Point(PointKind.APPLIED, attempt.task, request))
        if witness.at_aim:
            raise NoAnswer
        return reply

    def _stamp(self, attempt: Attempt, origin: Origin) -> tuple[Witness, Attempt]:
        if self._witness is None or self._witness.at_aim:
            raise NoAnswer
        stamp = {"life": self._life, "task": self._witness.task_behind(origin), "at": time.time()}
        return self._witness, attempt.model_copy(update=stamp)

    def _name(self, attempt: Attempt) -> str:
        segments = attempt.path.split("/")
        shape = "/".join("_" if _MAY_BE_ID.fullmatch(each) else quote(each) for each in segments)
        request = ":".join(filter(None, (attempt.service, quote(attempt.method), shape)))
        self._occurrences[attempt.task, request] += 1
        occurrence = self._occurrences[attempt.task, request]
        return request if occurrence == 1 else f"{request}#{occurrence}"
