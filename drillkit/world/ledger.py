"""One trial's record of what reached the stand-ins, and the kill points at the wire."""

import contextlib
import functools
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar
from urllib.parse import quote

from drillkit.records.calls import CallKind, ModelCall
from drillkit.records.history import COMMIT, OPEN, Attempt, Disposition, Trial
from drillkit.records.points import Point, PointKind

T = TypeVar("T")
Applied = Callable[[Disposition, str | None], None]
"""Takes what became of a request, and the id that it created."""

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

    def has_begun(self, tasks: Iterable[str]) -> bool: ...

    @property
    def at_aim(self) -> bool: ...


class NoAnswer(Exception):
    """The sender is to be killed, or is dead. It must get neither a reply nor an error."""


class Ledger:
    def __init__(self, trial: Trial | None = None) -> None:
        self.trial = trial or Trial(name="", hash_seeds=())
        self.started = time.time()
        self.attempts: list[Attempt] = []
        self.calls: list[ModelCall] = []
        self.waits_upstream = 0
        """While above zero, the life's time limit does not run."""
        self.holdings: dict[str, Any] = {}
        """By service, what the trial has to itself: a database's name, a container's address."""
        self._memories: dict[str, Any] = {}
        self._life = -1
        self._witness: Witness | None = None
        self._occurrences: Counter[tuple[str, str]] = Counter()

    @property
    def commits(self) -> list[Attempt]:
        return [each for each in self.attempts if each.disposition is Disposition.COMMITTED]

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

    def read(self, attempt: Attempt, origin: Origin) -> Applied:
        """Returns the call that records how the read was answered."""
        return functools.partial(self._record, self._stamp(attempt, origin)[1])

    def write(self, attempt: Attempt, origin: Origin) -> Applied:
        """Passes the point before a request is applied, and returns the call for the one after."""
        witness, attempt = self._stamp(attempt, origin)
        request = self._name(attempt)
        witness.reach(Point(PointKind.RECEIVED, attempt.task, request))
        if witness.at_aim:
            self._record(attempt, Disposition.DROPPED, None)
            raise NoAnswer

        def applied(disposition: Disposition, created: str | None) -> None:
            self._record(attempt, disposition, created)
            self.living(attempt.life).reach(Point(PointKind.APPLIED, attempt.task, request))
            self.living(attempt.life)

        return applied

    def commit(self, service: str, tables: Sequence[str], origin: Origin) -> None:
        """A database has committed. This passes the point at which its client does not know."""
        attempts = [Attempt(service=service, method=COMMIT, path=f"/{name}") for name in tables]
        for each in attempts:
            witness, stamped = self._stamp(each, origin)
            self._record(stamped, Disposition.COMMITTED, None)
        request = self._name(attempts[0].model_copy(update={"task": stamped.task}))
        witness.reach(Point(PointKind.APPLIED, stamped.task, request))
        self.living()

    def opened(self, service: str, origin: Origin) -> None:
        """A connection to a service whose requests are not recorded."""
        self.read(Attempt(service=service, method=OPEN, path=""), origin)(Disposition.READ, None)

    def add(self, attempts: Sequence[Attempt]) -> None:
        """What the probe saw of the life that has just ended."""
        if attempts:
            self.attempts += [each.model_copy(update={"life": self._life}) for each in attempts]
            self.attempts.sort(key=lambda attempt: (attempt.life, attempt.at))

    def ask(self, kind: CallKind, origin: Origin) -> "Exchange":
        """A request has come for a model. This passes the point at which its reply is in flight."""
        witness = self.living()
        task = witness.task_behind(origin)
        is_new = self.trial.starts_new(self._life) or witness.has_begun(self.trial.hot_at)
        exchange = Exchange(self, self._life, task, self._numbered(task, kind), is_new)
        exchange.reach(PointKind.ASKED)
        return exchange

    def living(self, life: int | None = None) -> Witness:
        """Raises NoAnswer unless a life runs: the one given, if any."""
        if self._witness is None or self._witness.at_aim or life not in (None, self._life):
            raise NoAnswer
        return self._witness

    def _record(self, attempt: Attempt, disposition: Disposition, created: str | None) -> None:
        self.attempts.append(
            attempt.model_copy(update={"disposition": disposition, "created": created})
        )

    def _stamp(self, attempt: Attempt, origin: Origin) -> tuple[Witness, Attempt]:
        witness = self.living()
        stamp = {"life": self._life, "task": witness.task_behind(origin), "at": time.time()}
        return witness, attempt.model_copy(update=stamp)

    def _name(self, attempt: Attempt) -> str:
        segments = attempt.path.split("/")
        shape = "/".join("_" if _MAY_BE_ID.fullmatch(each) else quote(each) for each in segments)
        request = ":".join(filter(None, (attempt.service, quote(attempt.method), shape)))
        return self._numbered(attempt.task, request)

    def _numbered(self, task: str, request: str) -> str:
        self._occurrences[task, request] += 1
        occurrence = self._occurrences[task, request]
        return request if occurrence == 1 else f"{request}#{occurrence}"


class Exchange:
    """One request to a model. Each method raises NoAnswer once its sender is dead or doomed."""

    def __init__(self, ledger: Ledger, life: int, task: str, request: str, is_new: bool) -> None:
        self._ledger, self._life, self.task, self._request = ledger, life, task, request
        self.is_new = is_new
        """The new side of the swap is to answer."""

    def reach(self, kind: PointKind) -> None:
        self._ledger.living(self._life).reach(Point(kind, self.task, self._request))
        self._ledger.living(self._life)

    def record(self, call: ModelCall) -> None:
        self._ledger.living(self._life)
        stamp = {"life": self._life, "task": self.task, "at": time.time()}
        self._ledger.calls.append(call.model_copy(update=stamp))

    @contextlib.contextmanager
    def waiting_upstream(self) -> Iterator[None]:
        self._ledger.waits_upstream += 1
        try:
            yield
        finally:
            self._ledger.waits_upstream -= 1
