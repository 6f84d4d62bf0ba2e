"""One trial's record of what reached the stand-ins, and the kill points at the wire."""

import contextlib
import itertools
import re
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar
from urllib.parse import quote

from drillkit.common.limits import MAX_REQUESTS
from drillkit.records.calls import CallKind, ModelCall
from drillkit.records.history import COMMIT, OPEN, Attempt, Disposition, Trial
from drillkit.records.points import Point, PointKind
from drillkit.records.source import Stack
from drillkit.services.tally import Tally

T = TypeVar("T")
Applied = Callable[[Disposition, str | None], Awaitable[None]]
"""Takes what became of a request, and the id that it created."""

# A point's name must be the same in every run, so anything that may be an id is left out of it.
_MAY_BE_ID = re.compile(r"(?!v\d+$).*\d.*|.*[a-z][A-Z].*[a-z][A-Z].*|.{32,}")


class Origin(NamedTuple):
    """What tells which task sent a request."""

    port: int
    task: str | None = None


class Witness(Protocol):
    """A life that is running, as the ledger needs it."""

    def task_behind(self, origin: Origin) -> str: ...

    def source_behind(self, origin: Origin) -> Stack: ...

    def tool_behind(self, origin: Origin) -> str | None: ...

    def has_sent(self, origin: Origin) -> bool: ...

    async def pass_through(self, point: Point) -> None:
        """Waits while a fault holds the life, and may raise LostReply."""

    def refuse(self, address: str) -> None: ...

    def has_begun(self, tasks: Iterable[str]) -> bool: ...

    @property
    def is_doomed(self) -> bool: ...


class NoAnswer(Exception):
    """The sender is to be killed, or is dead. It must get neither a reply nor an error."""


class LostReply(Exception):
    """The sender lives on, and its connection is to drop."""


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
        self.conceal: Callable[[str], str] = str
        self._memories: dict[str, Any] = {}
        self.turn = -1
        """The life that a request is put down to, unless another says that it sent it."""
        self._lives = itertools.count()
        self._witnesses: dict[int, Witness] = {}
        self._occurrences: Counter[tuple[int, str, str]] = Counter()
        self._requests: dict[int, Tally] = defaultdict(lambda: Tally("requests", MAX_REQUESTS))

    @property
    def commits(self) -> list[Attempt]:
        return [each for each in self.attempts if each.disposition is Disposition.COMMITTED]

    def begin_life(self, witness: Witness) -> None:
        self.turn = next(self._lives)
        self._witnesses[self.turn] = witness

    def end_lives(self) -> None:
        self._witnesses.clear()

    def memory(self, service: str, blank: Callable[[], T]) -> T:
        """What a stand-in remembers. It is kept here so that it ends with the trial."""
        if service not in self._memories:
            self._memories[service] = blank()
        memory: T = self._memories[service]
        return memory

    def excess(self, life: int, leeway: int = 1) -> str | None:
        """The limit that a life has passed, if any. `leeway` multiplies the limits."""
        excess = self._requests[life].excess(leeway)
        return excess and f"made {excess}"

    def refuse(self, address: str) -> None:
        if witness := self._witnesses.get(self.turn):
            self._requests[self.turn].add()
            witness.refuse(address)

    async def read(self, attempt: Attempt, origin: Origin) -> Applied:
        """Returns the call that records how the read was answered."""
        attempt = self._stamped(attempt, origin)

        async def answered(disposition: Disposition, created: str | None) -> None:
            self._record(attempt, disposition, created)

        return answered

    async def write(self, attempt: Attempt, origin: Origin) -> Applied:
        """Passes the point before a request is applied, and returns the call for the one after."""
        attempt = self._stamped(attempt, origin)
        request = self._name(attempt)
        try:
            await self.pass_through(attempt.life, Point(PointKind.RECEIVED, attempt.task, request))
        except NoAnswer:
            self._record(attempt, Disposition.DROPPED, None)
            raise
        attempt = attempt.model_copy(update={"at": time.time()})  # It may have been held.

        async def applied(disposition: Disposition, created: str | None) -> None:
            self._record(attempt, disposition, created)
            await self.pass_through(attempt.life, Point(PointKind.APPLIED, attempt.task, request))

        return applied

    async def commit(self, service: str, tables: Sequence[str], origin: Origin) -> None:
        """A database has committed. This passes the point at which its client does not know."""
        attempts = [
            self._stamped(Attempt(service=service, method=COMMIT, path=f"/{name}"), origin)
            for name in tables
        ]
        for each in attempts:
            self._record(each, Disposition.COMMITTED, None)
        first = attempts[0]
        await self.pass_through(first.life, Point(PointKind.APPLIED, first.task, self._name(first)))

    def opened(self, service: str, origin: Origin) -> None:
        """A connection to a service whose requests are not recorded."""
        attempt = self._stamped(Attempt(service=service, method=OPEN, path=""), origin)
        self._record(attempt, Disposition.READ, None)

    def add(self, life: int, attempts: Sequence[Attempt]) -> None:
        """What the probe saw of a life that has ended."""
        if attempts:
            self.attempts += [each.model_copy(update={"life": life}) for each in attempts]
            in_turn = not self.trial.overlaps
            self.attempts.sort(key=lambda attempt: (attempt.life * in_turn, attempt.at))

    async def ask(self, kind: CallKind, origin: Origin) -> "Exchange":
        """A request has come for a model. This passes the point at which its reply is in flight."""
        witness = self.living(life := self._sender(origin))
        task = witness.task_behind(origin)
        self._requests[life].add()
        is_new = self.trial.starts_new(life) or witness.has_begun(self.trial.hot_at)
        exchange = Exchange(self, life, task, self._numbered(life, task, kind), is_new)
        await exchange.reach(PointKind.ASKED)
        return exchange

    def living(self, life: int) -> Witness:
        """Raises NoAnswer unless this life runs, and is not about to be killed."""
        if not (witness := self._witnesses.get(life)) or witness.is_doomed:
            raise NoAnswer
        return witness

    async def pass_through(self, life: int, point: Point) -> None:
        await self.living(life).pass_through(point)
        self.living(life)

    def _sender(self, origin: Origin) -> int:
        if len(self._witnesses) < 2 or self._witnesses[self.turn].has_sent(origin):
            return self.turn
        return next((x for x, each in self._witnesses.items() if each.has_sent(origin)), self.turn)

    def _record(self, attempt: Attempt, disposition: Disposition, created: str | None) -> None:
        self.attempts.append(
            attempt.model_copy(update={"disposition": disposition, "created": created})
        )

    def _stamped(self, attempt: Attempt, origin: Origin) -> Attempt:
        witness = self.living(life := self._sender(origin))
        maker = {"task": witness.task_behind(origin), "source": witness.source_behind(origin)}
        self._requests[life].add(attempt.content, attempt.metadata)
        stamp = {"life": life, "at": time.time(), "tool": witness.tool_behind(origin)}
        return attempt.model_copy(update=stamp | maker)

    def _name(self, attempt: Attempt) -> str:
        segments = self.conceal(attempt.path).split("/")
        shape = "/".join("_" if _MAY_BE_ID.fullmatch(each) else quote(each) for each in segments)
        request = ":".join(filter(None, (attempt.service, quote(attempt.method), shape)))
        return self._numbered(attempt.life, attempt.task, request)

    def _numbered(self, life: int, task: str, request: str) -> str:
        self._occurrences[life, task, request] += 1
        occurrence = self._occurrences[life, task, request]
        return request if occurrence == 1 else f"{request}#{occurrence}"


class Exchange:
    """One request to a model. Each method raises NoAnswer once its sender is dead or doomed."""

    def __init__(self, ledger: Ledger, life: int, task: str, request: str, is_new: bool) -> None:
        self._ledger, self._life, self.task, self._request = ledger, life, task, request
        self.is_new = is_new
        """The new side of the swap is to answer."""

    async def reach(self, kind: PointKind) -> None:
        await self._ledger.pass_through(self._life, Point(kind, self.task, self._request))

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
