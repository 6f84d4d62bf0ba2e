"""A request as it passes a point at the wire, and what a fault can make of it there."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from drillkit.records.attempts import Attempt
from drillkit.records.points import Trait

DeliverAgain = Callable[[], Awaitable[None]]


class LateWrite:
    """One that has arrived, and is applied only after its sender has given up on it."""

    def __init__(self) -> None:
        self._attempt: Attempt | None = None
        self._is_due, self.has_landed = asyncio.Event(), asyncio.Event()

    async def wait(self, attempt: Attempt) -> None:
        """For the stand-in's handler, which may also end without applying it."""
        self._attempt, handler = attempt, asyncio.current_task()
        assert handler
        handler.add_done_callback(lambda _: self.has_landed.set())
        await self._is_due.wait()

    def is_repeated_by(self, other: Attempt) -> bool:
        """Another item for the same collection is no repeat: its sender has yet to look."""
        own = self._attempt
        return bool(
            own
            and not self._is_due.is_set()
            and (own.service, own.method, own.path) == (other.service, other.method, other.path)
            and (own.content == other.content or own.counts_once or (own.key or 0) == other.key)
        )

    async def land(self) -> None:
        self._is_due.set()
        if self._attempt:
            await self.has_landed.wait()


@dataclass
class Passing:
    """A stand-in says what it is. A fault finds it in `hold.passing`, and sets the last two."""

    port: int = 0
    """Its sender's."""
    traits: tuple[Trait, ...] = ()
    deliver_again: DeliverAgain | None = None
    """For the jobs that it has taken."""
    process: str = ""
    late: LateWrite | None = None
    is_partial: bool = False
    """Some of its items are to fail."""
