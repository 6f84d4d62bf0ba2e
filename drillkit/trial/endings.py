"""Waits on a running life, and tells how it ended."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import JsonValue

from drillkit.common.wording import status
from drillkit.records.history import Ending
from drillkit.records.points import Point
from drillkit.runtimes.base import RunningLife
from drillkit.runtimes.deadline import wait_for_first
from drillkit.services.ledger import Ledger
from drillkit.target.client import Client, fall_quiet
from drillkit.target.exchange import LetDown
from drillkit.trial.activity import Activity
from drillkit.trial.journal import Journal
from drillkit.trial.witness import LifeWitness

LAST_WORDS_SECONDS = 0.2
_GUARD_SECONDS = 0.1


class End(NamedTuple):
    ending: Ending
    exit_status: int
    result: JsonValue = None
    failure: str = ""


class LifeMonitor:
    def __init__(
        self,
        life: RunningLife,
        witness: LifeWitness,
        ledger: Ledger,
        limit: float,
        must_end: Callable[[], object],
        activity: Activity,
    ) -> None:
        self._activity = activity
        self.process, self.hold, self.was_struck = life, witness.hold, False
        self._witness, self.journal = witness, witness.journal
        self._ledger, self._limit_seconds = ledger, limit
        self._exited = asyncio.ensure_future(life.wait())
        self._client: Client | None = None
        self._work: list[asyncio.Task[JsonValue]] = []
        self._end: End | None = None
        self._guard = asyncio.create_task(self._kill_when(must_end))

    def drive(self, client: Client, port: int) -> None:
        """A server has done its job when its client has the outcome, and is then stopped."""
        self._client = client
        self._work = [asyncio.create_task(client.see_through(self.process.host, port, self))]

    async def _kill_when(self, must_end: Callable[[], object]) -> None:
        """Also when `must_end` raises, which `end` then does."""
        while not (await asyncio.wait([self._exited], timeout=_GUARD_SECONDS))[0]:
            try:
                if must_end():
                    await self.process.kill()
            except Exception:
                await self.process.kill()
                raise

    def close(self) -> None:
        for each in (self._exited, *self._work, self._guard):
            each.cancel()

    @property
    def is_done(self) -> bool:
        return any(each.done() for each in (self._exited, *self._work))

    async def wait(self, seconds: float | None = None) -> bool:
        """Until it holds at its aim or is done, or its time is up. Returns whether it holds."""
        await self._wait([self.hold.reached, *self._work], seconds or self._limit_seconds)
        return self.hold.is_held

    async def wait_for_exit(self, seconds: float) -> None:
        await self._wait([], seconds)

    async def end(self, is_a_kill: bool = False) -> End:
        """Kills it if it still runs. That is a timeout, unless it holds or `is_a_kill`."""
        self._end = self._end or await self._finish(is_a_kill or self.hold.is_doomed)
        return self._end

    async def _wait(self, also: list[Any], seconds: float) -> None:
        futures = [self._exited, *also]
        await wait_for_first(futures, seconds, lambda: self._ledger.waits_upstream > 0)

    async def _finish(self, is_a_kill: bool) -> End:
        if not is_a_kill and any(x.done() and x.exception() for x in self._work):
            # A server that has crashed is best described by its own end.
            await asyncio.wait([self._exited], timeout=LAST_WORDS_SECONDS)
        was_running, was_served = not self._exited.done(), any(x.done() for x in self._work)
        is_doomed = self.hold.is_doomed
        if was_running:
            await self.process.kill()
        exit_status = await self._exited
        await self._guard
        if was_running and exit_status == -signal.SIGKILL:
            end = End(Ending.KILLED if is_a_kill or is_doomed else Ending.TIMED_OUT, exit_status)
        else:
            end = End(Ending.KILL_MISSED if is_doomed else Ending.EXITED, exit_status)
        return await self._as_a_server(self._client, end, was_served) if self._client else end

    async def _as_a_server(self, client: Client, end: End, was_served: bool) -> End:
        (work,) = self._work
        if end.ending is Ending.KILLED and client.is_owed_a_reply:
            # It may have left the server just before the kill.
            await asyncio.wait([work], timeout=LAST_WORDS_SECONDS)
        work.cancel()
        await asyncio.wait([work])
        error = None if work.cancelled() else work.exception()
        if error and not isinstance(error, LetDown):
            raise error
        waiting = f"its client waited for {client.waiting_for}"
        if end.ending is Ending.EXITED:
            return end._replace(failure=f"{status(end.exit_status)} while {waiting}")
        if end.ending is not Ending.TIMED_OUT:
            return end
        if not was_served:
            return end._replace(failure=waiting)
        if error:
            return End(Ending.EXITED, 0, failure=str(error))
        return End(Ending.EXITED, 0, work.result())

    def reach(self, point: Point) -> bool:
        was_doomed = self.hold.is_doomed
        self._witness.reach(point)
        return self.hold.is_doomed and not was_doomed

    def forget_points(self) -> None:
        self.journal.forget_points()

    def activity(self) -> object:
        return None if self.journal.runs_a_graph else self._activity.so_far([self.journal])

    async def wait_for_the_others(self) -> None:
        pass

    async def come_to_rest(self) -> None:
        await fall_quiet(self)

    async def kill_child(self, point: Point) -> bool:
        return await kill_child(self.process, self.journal, point)


async def kill_child(process: RunningLife, journal: Journal, point: Point) -> bool:
    """Returns whether a child process holds at this point, and so is dead now."""
    if pid := journal.child_at(point.place):
        await process.kill_child(pid)
        journal.forget_child(pid)
    return bool(pid)
