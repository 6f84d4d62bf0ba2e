"""Commands that block. They wait here and not at the server, so that a dead process takes nothing,
and so that time can be made to pass for them."""

import asyncio
import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

_MOST_ENDED = 20  # A trial has a limit on its leases, and those of jobs matter more.


@dataclass(eq=False)
class Wait:
    look: object
    ends: float
    is_a_workers: bool
    is_a_librarys: bool

    @property
    def seconds_left(self) -> float:
        return self.ends - time.monotonic()


class Waits:
    def __init__(self) -> None:
        self.change = asyncio.Event()
        """The next one, after which each has to look again."""
        self._waits: set[Wait] = set()
        self._have_timed_out: set[object] = set()
        self._has_had_a_job = False
        self._ended = 0

    @contextlib.contextmanager
    def waiting(self, wait: Wait) -> Iterator[None]:
        self._waits.add(wait)
        try:
            yield
        finally:
            self._waits.remove(wait)
            if wait.seconds_left <= 0:
                self._have_timed_out.add(wait.look)

    def wake(self) -> None:
        self.change.set()
        self.change = asyncio.Event()

    def note_work(self, may_hand_in_a_job: bool) -> None:
        self._have_timed_out.clear()
        self._has_had_a_job |= may_hand_in_a_job

    def next_end(self) -> float | None:
        """A program's own loop may do something when a wait times out, so each gets to, once.

        But not before the first job, since what it does may be to exit.
        """
        ends = (
            max(0, each.seconds_left)
            for each in self._waits
            if each.is_a_workers and not each.is_a_librarys and each.ends < math.inf
            if each.look not in self._have_timed_out
        )
        is_due = self._has_had_a_job and self._ended < _MOST_ENDED
        return min(ends, default=None) if is_due else None

    def pass_time(self, seconds: float) -> None:
        self._ended += (end := self.next_end()) is not None and end <= seconds
        for each in self._waits:
            if each.is_a_librarys:
                each.ends = 0
            elif each.is_a_workers:
                each.ends -= seconds
        self.wake()
