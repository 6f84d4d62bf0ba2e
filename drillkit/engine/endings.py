"""Waits for a life to end, and kills it at its point or at its time limit."""

import asyncio
import signal
from typing import Any, NamedTuple

from pydantic import JsonValue

from drillkit.engine.client import Client, LetDown
from drillkit.engine.journal import Journal
from drillkit.engine.patience import wait_for_first
from drillkit.records.history import Disposition, Ending
from drillkit.records.points import Point
from drillkit.records.wording import status
from drillkit.runtimes.base import RunningLife
from drillkit.world.ledger import Ledger

_LAST_WORDS_SECONDS = 0.2
_READS = (Disposition.READ, Disposition.BLIND_READ)


class End(NamedTuple):
    ending: Ending
    exit_status: int
    result: JsonValue = None
    failure: str = ""


class Watch:
    def __init__(self, life: RunningLife, journal: Journal, ledger: Ledger, limit: float) -> None:
        self._life, self._journal, self._ledger, self._limit_seconds = life, journal, ledger, limit
        self._came_first: list[asyncio.Future[Any]] = []

    async def program(self, *also: asyncio.Future[Any]) -> End:
        exited = asyncio.ensure_future(self._life.wait())
        try:
            await wait_for_first(
                [exited, self._journal.reached, *also],
                self._limit_seconds,
                lambda: self._ledger.waits_upstream > 0,
            )
            if not self._journal.at_aim and any(x.done() and x.exception() for x in also):
                # A server that has crashed is best described by its own end.
                await asyncio.wait([exited], timeout=_LAST_WORDS_SECONDS)
            at_aim, was_running = self._journal.at_aim, not exited.done()
            self._came_first = [each for each in also if each.done()]
            if was_running:
                await self._life.kill()
            exit_status = await exited
        finally:
            exited.cancel()
        if was_running and exit_status == -signal.SIGKILL:
            return End(Ending.KILLED if at_aim else Ending.TIMED_OUT, exit_status)
        return End(Ending.KILL_MISSED if at_aim else Ending.EXITED, exit_status)

    async def server(self, client: Client, port: int) -> End:
        """A server has done its job when its client has the outcome, and is then stopped."""
        work = asyncio.create_task(client.see_through(self._life.host, port, self))
        try:
            end = await self.program(work)
            if end.ending is Ending.KILLED and client.is_owed_a_reply:
                # It may have left the server just before the kill.
                await asyncio.wait([work], timeout=_LAST_WORDS_SECONDS)
        finally:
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
        if not self._came_first:
            return end._replace(failure=waiting)
        if error:
            return End(Ending.EXITED, 0, failure=str(error))
        return End(Ending.EXITED, 0, work.result())

    def reach(self, point: Point) -> bool:
        was_at_aim = self._journal.at_aim
        self._journal.reach(point)
        return self._journal.at_aim and not was_at_aim

    def activity(self) -> object:
        writes = sum(each.disposition not in _READS for each in self._ledger.attempts)
        deeds = self._journal.deeds()
        return None if deeds is None else (deeds, writes, len(self._ledger.calls))
