"""One trial's record of what reached the stand-ins, and the kill points at the wire."""

import contextlib
import copy
import re
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar
from urllib.parse import quote

from drillkit.common.limits import MAX_REQUESTS
from drillkit.common.remembering import once_for_each_text
from drillkit.records.attempts import ACK, COMMIT, OPEN, POP, TAKE, Attempt, Disposition
from drillkit.records.calls import CallKind, ModelCall
from drillkit.records.history import Trial
from drillkit.records.points import OUTSIDE, Point, PointKind, Trait
from drillkit.records.source import Stack
from drillkit.services.passing import DeliverAgain, LateWrite, Passing
from drillkit.services.polls import Polls
from drillkit.services.tally import Tally

T = TypeVar("T")
Applied = Callable[[Disposition, str | None], Awaitable[None]]
"""Takes what became of a request, and the id that it created."""

# A point's name must be the same in every run, so anything that may be an id is left out of it.
_MAY_BE_ID = re.compile(r"(?!v\d+$).*\d.*|.*[a-z][A-Z].*[a-z][A-Z].*|.{32,}")
STAMPS = ("life", "process", "task", "tool", "source", "at")
"""The fields of an attempt that say who made it, and when."""

MOST_LEASES = 50  # A job that is scheduled anew each time would go on for ever.
CUT_SHORT = f"the work that was still scheduled (time stops after {MOST_LEASES} leases)"


@once_for_each_text
def _without_ids(path: str) -> str:
    return "/".join("_" if _MAY_BE_ID.fullmatch(each) else quote(each) for each in path.split("/"))


class Origin(NamedTuple):
    """What tells which process and task sent a request."""

    port: int
    task: str | None = None
    host: str = ""

    @classmethod
    def of(cls, connection: Any) -> "Origin":
        """From a stream's writer, a transport or a request."""
        host, port, *_ = connection.get_extra_info("peername") or ("", 0)
        return cls(port, None, host)


class Likelihood(NamedTuple):
    """Why a request may be a witness's. Each field outweighs the next."""

    has_its_address: bool
    used_its_port_at: float
    hints: tuple[bool, ...]
    """For what no probe has announced."""


class Maker(NamedTuple):
    """What in a process made a request."""

    task: str
    source: Stack
    tool: str | None


class Witness(Protocol):
    """A process of the target's, with all that it starts, as the ledger needs it."""

    @property
    def number(self) -> int:
        """Of the life that it is in."""

    @property
    def process(self) -> str: ...

    def task_behind(self, origin: Origin) -> str: ...

    def maker_of(self, origin: Origin) -> Maker: ...

    def claim_to(self, origin: Origin) -> Likelihood: ...

    def is_saving(self, origin: Origin) -> bool:
        """Whether a checkpointer is behind the request."""

    def has_lost(self, origin: Origin) -> bool:
        """Whether the child process that was behind the request has been killed."""

    async def pass_through(self, point: Point, origin: Origin, passing: Passing) -> None:
        """Waits while a fault holds the life, and may raise LostReply."""

    def refuse(self, address: str) -> None: ...

    def has_begun(self, tasks: Iterable[str]) -> bool: ...

    @property
    def is_doomed(self) -> bool: ...


class NoAnswer(Exception):
    """The sender is to be killed, or is dead. It must get neither a reply nor an error."""


class LostReply(Exception):
    """The sender lives on, and its connection is to drop."""


@dataclass(frozen=True)
class Write:
    """A request that is about to be applied. It is called with what became of it."""

    attempt: Attempt
    failing: Sequence[int]
    """The numbers of those items of a batch that are to fail."""
    of_items: Callable[[Sequence[Attempt]], Awaitable[None]]
    """In place of the call, for a batch: takes an attempt for each item, with its disposition."""

    async def __call__(self, disposition: Disposition, created: str | None) -> None:
        await self.of_items([self.attempt.with_fields(disposition=disposition, created=created)])


class Contents(NamedTuple):
    """What a ledger held at one moment."""

    started: float
    attempts: tuple[Attempt, ...]
    calls: tuple[ModelCall, ...]
    memories: dict[str, Any]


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
        self.polls = Polls()
        self._witnesses: list[Witness] = []
        self._dead: list[Witness] = []
        """Those of a system, whose requests may still arrive while the others live."""
        self.uncompared: list[str] = []
        """What the trial left at a service and nothing compares, in words for the report."""
        self.names: defaultdict[str, set[str]] = defaultdict(set)
        """By service, its tables, keys or objects that were seen, compared or not."""
        self.redeliveries: dict[str, DeliverAgain] = {}
        """By process, what a fault has put off until that finds no job."""
        self.relayed = 0
        """How often a stand-in has passed on what it does not record in full."""
        self._late: LateWrite | None = None
        self._taken: dict[Origin, DeliverAgain] = {}
        self._occurrences: Counter[tuple[int, str, str, str]] = Counter()
        self._requests: dict[int, Tally] = defaultdict(lambda: Tally("requests", MAX_REQUESTS))

    @property
    def commits(self) -> list[Attempt]:
        return [each for each in self.attempts if each.disposition is Disposition.COMMITTED]

    @property
    def changes(self) -> int:
        """A count that grows with all that may have changed what a stand-in holds."""
        return len(self.attempts) + len(self.calls) + self.relayed

    def contents(self, unchanging: Iterable[object]) -> Contents:
        """What is `unchanging` is not copied, where a memory refers to it."""
        memories = copy.deepcopy(self._memories, {id(each): each for each in unchanging})
        return Contents(self.started, tuple(self.attempts), tuple(self.calls), memories)

    def go_on_from(self, contents: Contents, unchanging: Iterable[object]) -> None:
        self.started = contents.started
        self.attempts, self.calls = list(contents.attempts), list(contents.calls)
        self._memories = copy.deepcopy(contents.memories, {id(each): each for each in unchanging})

    def admit(self, witness: Witness) -> None:
        self.turn = witness.number
        self._witnesses.append(witness)

    def dismiss(self, witness: Witness) -> None:
        """One process has ended."""
        self._witnesses.remove(witness)
        self._dead.append(witness)

    def end_lives(self) -> None:
        self._witnesses.clear()
        self._dead.clear()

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
        if witness := next((x for x in self._witnesses if x.number == self.turn), None):
            self._requests[self.turn].add()
            witness.refuse(address)

    def polled(self, origin: Origin, what: Hashable, is_blocked: bool = False) -> None:
        """The sender has looked for a job and found none; or, if blocked, for a lock.

        `what` is the same for the same look. One that goes on waiting is told again and again.
        """
        witness = self.sender(origin)
        self.polls.add(witness, witness.process, what, is_blocked)

    def took_job(self, origin: Origin, deliver_again: DeliverAgain) -> None:
        """For a queue to call just before the `applied` point at which the sender has a job.

        The fault `redelivery` strikes there. Once the target only polls or has exited, it awaits
        `deliver_again`, which is to put the same message, with the same id, back in its queue.
        """
        self._taken[origin] = deliver_again

    async def read(self, attempt: Attempt, origin: Origin) -> Applied:
        """Returns the call that records how the read was answered."""
        attempt = self._stamped(attempt, origin)

        async def answered(disposition: Disposition, created: str | None) -> None:
            self._record(attempt, disposition, created)

        return answered

    async def write(
        self, attempt: Attempt, origin: Origin, can_be_late: bool = False, items: int = 0
    ) -> "Write":
        """Passes the point before a request is applied, and returns the call for the one after.

        One that `can_be_late` may wait here until its sender has gone, and is then to be applied
        all the same. `items` counts those of a batch.
        """
        attempt = self._stamped(attempt, origin)
        witness, request = self.sender(origin), self._name(attempt)
        traits = (Trait.CAN_BE_LATE,) * can_be_late + (Trait.IS_A_BATCH,) * (items > 1)
        passing, point = Passing(traits=traits), Point(PointKind.RECEIVED, attempt.task, request)
        try:
            await self.pass_through(witness, point, origin, passing)
        except (NoAnswer, LostReply):
            self._record(attempt, Disposition.DROPPED, None)
            raise
        if late := passing.late:
            self._late = late
            await late.wait(attempt)
            attempt = attempt.with_fields(life=self.turn)
        attempt = attempt.with_fields(at=time.time())  # It may have been held.

        async def record(parts: Sequence[Attempt]) -> None:
            stamp = {name: getattr(attempt, name) for name in STAMPS}
            self.attempts += [each.with_fields(**stamp) for each in parts]
            if late:
                late.has_landed.set()
                return
            if self._late and self._late.is_repeated_by(attempt):
                await self._late.land()
            await self.pass_through(witness, Point(PointKind.APPLIED, point.task, request), origin)

        # Not only the last ones fail, or sending all from the first failure on would do no harm.
        return Write(attempt, range(1, items, 2) if passing.is_partial else (), record)

    async def wrote(self, attempt: Attempt, origin: Origin, *others: Attempt) -> None:
        """For a request that proves to be a write only once it is applied. It has that point,
        which any `others` that were applied with it share."""
        attempt, *stamped = (self._stamped(each, origin) for each in (attempt, *others))
        for each in (attempt, *stamped):
            self._record(each, Disposition.COMMITTED, each.created)
        point = Point(PointKind.APPLIED, attempt.task, self._name(attempt))
        await self.pass_through(self.sender(origin), point, origin)

    async def commit(self, service: str, tables: Sequence[str], origin: Origin) -> None:
        """A database has committed. This passes the point at which its client does not know."""
        first, *others = (Attempt(service=service, method=COMMIT, path=f"/{x}") for x in tables)
        await self.wrote(first, origin, *others)

    def opened(self, service: str, origin: Origin) -> None:
        """A connection to a service whose requests are not recorded."""
        attempt = self._stamped(Attempt(service=service, method=OPEN, path=""), origin)
        self._record(attempt, Disposition.READ, None)

    def add(self, life: int, process: str, attempts: Sequence[Attempt]) -> None:
        """What the probe saw of a life that has ended."""
        if attempts:
            self.attempts += [each.with_fields(life=life, process=process) for each in attempts]
            in_turn = not self.trial.overlaps
            self.attempts.sort(key=lambda attempt: (attempt.life * in_turn, attempt.at))

    async def ask(self, kind: CallKind, origin: Origin) -> "Exchange":
        """A request has come for a model. This passes the point at which its reply is in flight."""
        witness = self.sender(origin)
        life, task = witness.number, witness.task_behind(origin)
        self._requests[life].add()
        is_new = self.trial.starts_new(life) or witness.has_begun(self.trial.hot_at)
        request = self._numbered(life, witness.process, task, kind)
        exchange = Exchange(self, witness, origin, task, request, is_new)
        await exchange.reach(PointKind.ASKED)
        return exchange

    def sender(self, origin: Origin) -> Witness:
        """Raises NoAnswer unless it runs, and is not about to be killed."""
        return self.living(self.whose(origin))

    def whose(self, origin: Origin) -> Witness | None:
        known = self._witnesses + self._dead
        if len(known) < 2:
            return known[0] if known else None

        def likelihood(each: Witness) -> tuple[object, ...]:
            *facts, hints = each.claim_to(origin)
            can_send = self.is_running(each) and not each.is_doomed
            return *facts, can_send, each.number == self.turn, hints

        return max(known, key=likelihood)

    def is_running(self, witness: Witness | None) -> bool:
        return witness in self._witnesses

    def living(self, witness: Witness | None) -> Witness:
        if not witness or not self.is_running(witness) or witness.is_doomed:
            raise NoAnswer
        return witness

    async def pass_through(
        self, witness: Witness, point: Point, origin: Origin, passing: Passing | None = None
    ) -> None:
        passing = passing or Passing()
        passing.port, passing.process = origin.port, witness.process
        if deliver_again := self._taken.pop(origin, None):
            passing.traits += (Trait.TAKES_A_JOB,)
            passing.deliver_again = deliver_again
        await self.living(witness).pass_through(point, origin, passing)
        self.living(witness)

    def _record(self, attempt: Attempt, disposition: Disposition, created: str | None) -> None:
        self.attempts.append(attempt.with_fields(disposition=disposition, created=created))

    def _stamped(self, attempt: Attempt, origin: Origin) -> Attempt:
        witness = self.sender(origin)
        task, source, tool = witness.maker_of(origin)
        if attempt.method in (POP, TAKE, ACK):
            task = OUTSIDE  # Whatever else runs in a worker as it handles a job does so by chance.
        self._requests[witness.number].add(attempt.content, attempt.metadata)
        stamp = {"life": witness.number, "process": witness.process, "at": time.time()}
        return attempt.with_fields(task=task, source=source, tool=tool, **stamp)

    def _name(self, attempt: Attempt) -> str:
        shape = _without_ids(self.conceal(attempt.path))
        request = ":".join(filter(None, (attempt.service, quote(attempt.method), shape)))
        return self._numbered(attempt.life, attempt.process, attempt.task, request)

    def _numbered(self, life: int, process: str, task: str, request: str) -> str:
        self._occurrences[key := (life, process, task, request)] += 1
        occurrence = self._occurrences[key]
        return request if occurrence == 1 else f"{request}#{occurrence}"


class Exchange:
    """One request to a model. Each method raises NoAnswer once its sender is dead or doomed."""

    def __init__(
        self, ledger: Ledger, sender: Witness, origin: Origin, task: str, request: str, is_new: bool
    ) -> None:
        self._ledger, self._sender, self._origin = ledger, sender, origin
        self.task, self._request = task, request
        self.is_new = is_new
        """The new side of the swap is to answer."""

    async def reach(self, kind: PointKind) -> None:
        point = Point(kind, self.task, self._request)
        await self._ledger.pass_through(self._sender, point, self._origin)

    def record(self, call: ModelCall) -> None:
        life = self._ledger.living(self._sender).number
        stamp = {"life": life, "task": self.task, "at": time.time()}
        self._ledger.calls.append(call.model_copy(update=stamp))

    @contextlib.contextmanager
    def waiting_upstream(self) -> Iterator[None]:
        self._ledger.waits_upstream += 1
        try:
            yield
        finally:
            self._ledger.waits_upstream -= 1
