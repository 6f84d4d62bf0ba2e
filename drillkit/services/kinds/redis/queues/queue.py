"""What the stand-in has to know of a kind of queue."""

import math
from collections.abc import Awaitable, Callable, Sequence
from typing import ClassVar, NamedTuple

from pydantic import JsonValue

from drillkit.services.kinds.redis.commands import Command, Key, Sender
from drillkit.services.kinds.redis.expiry import Expiry
from drillkit.services.kinds.redis.server import Server
from drillkit.services.ledger import Witness

MARGIN_SECONDS = 0.01
"""A lease is passed by so much more, so that it has surely run out."""


class Deed(NamedTuple):
    """A job is handed in, taken or acknowledged."""

    method: str
    queue: Key
    job: bytes
    manner: str = ""
    """UNRECORDED, for a taking that leaves the queue with no trace of the job."""
    deliver_again: Callable[[], Awaitable[object]] | None = None
    has_a_gap: bool = False

    @property
    def id(self) -> str:
        return self.job.decode(errors="backslashreplace")


class Queue:
    """It lasts for one trial."""

    name: ClassVar[str]
    is_a_library: ClassVar[bool] = True
    """All its keys are its own business, and its worker waits again whenever a wait ends."""
    longest_wait: ClassVar[float] = math.inf

    def __init__(self, server: Server, expiry: Expiry, drills_gaps: bool) -> None:
        self._server, self._expiry, self._drills_gaps = server, expiry, drills_gaps
        self.holders: dict[bytes, Sender] = {}
        """Of the jobs that are taken and not acknowledged."""
        self.served: set[Key] = set()
        """The queues at which a worker has looked."""
        self.handed_in: dict[str, tuple[Key, JsonValue]] = {}

    def meet(self, commands: Sequence[Command], sender: Sender) -> None:
        """Learns its keys from any batch, before that is applied."""

    def owns(self, key: Key) -> bool:
        """Such a key is not compared."""
        raise NotImplementedError

    def claims(self, command: Command, sender: Sender) -> bool:
        """The methods that take a command are asked only about these."""
        return any(map(self.owns, command.keys))

    def is_a_lease(self, key: Key) -> bool:
        """Whoever wrote this key of its own keeps it from expiring."""
        return False

    def intends(self, command: Command) -> list[Deed]:
        """What the command is going to hand in or acknowledge."""
        return []

    async def describe(self, command: Command, handing_in: Deed) -> JsonValue:
        """What a job that has just been handed in asks for."""
        return None

    async def prepare(self, command: Command) -> None:
        """Just before it is applied."""

    async def note(self, command: Command, sender: Sender) -> list[Deed]:
        """After it is applied. Returns the jobs that it has taken."""
        return []

    async def finds_no_job(self, command: Command) -> bool:
        return False

    def keeps_busy(self, witness: Witness) -> bool:
        """It has a job, and may look for the next meanwhile."""
        return any(x.witness is witness and not x.is_gone for x in self.holders.values())

    async def leases(self) -> list[float]:
        return []

    async def pass_time(self, seconds: float) -> None:
        pass

    def _is_abandoned(self, job: bytes) -> bool:
        return job not in self.holders or self.holders[job].is_gone
