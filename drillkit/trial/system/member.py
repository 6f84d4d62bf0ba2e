"""One start of one process of a system, until it ends. That may take several lives."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager
from typing import Any

from drillkit.records.attempts import Attempt
from drillkit.records.history import Ending, Life
from drillkit.runtimes.base import RunningLife
from drillkit.scenario.schema import Scenario
from drillkit.trial.instances import Instance
from drillkit.trial.system.lives import as_a_client, part_since
from drillkit.trial.witness import LifeWitness


class Member:
    def __init__(
        self,
        instance: Instance,
        witness: LifeWitness,
        running: AbstractAsyncContextManager[RunningLife],
    ) -> None:
        """It starts at once, in a task of its own, so that no kill cuts the start short."""
        self.instance, self.witness, self.journal = instance, witness, witness.journal
        self.started: asyncio.Future[RunningLife] = asyncio.get_running_loop().create_future()
        self.exited = asyncio.create_task(self._run(running))
        self.is_aimed_at = False
        self.was_stopped = False
        """drillkit has sent it SIGKILL."""
        self.is_ready = True
        """False until a server has answered."""
        self.requests: asyncio.Task[None] | None = None
        """Those that drillkit makes to a server."""
        self._told: Life | None = None
        self._told_attempts: set[float] = set()

    async def _run(self, running: AbstractAsyncContextManager[RunningLife]) -> int:
        async with running as process:
            self.journal.senders.host, self.journal.senders.process = process.host, process
            self.started.set_result(process)
            return await process.wait()

    @property
    def title(self) -> str:
        return f"its process {self.instance.folder}" if self.instance.process else "its worker"

    @property
    def has_failed(self) -> bool:
        """By itself."""
        return self.exited.done() and not self.was_stopped and self.exited.result() != 0

    async def stop(self) -> None:
        either: list[asyncio.Future[Any]] = [self.started, self.exited]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not self.exited.done():
            self.was_stopped = True
            await self.started.result().kill()
        await asyncio.wait([self.exited])

    async def drop_requests(self) -> None:
        if self.requests:
            self.requests.cancel()
            await asyncio.gather(self.requests, return_exceptions=True)

    def take_part(self, scenario: Scenario) -> tuple[Life, list[Attempt]]:
        """What it has done since it was last asked, and what only its probe saw of that."""
        journal, lives_on = self.journal, not self.exited.done()
        if lives_on:
            now = journal.so_far(time.time())
        else:
            ending = Ending.KILLED if self.was_stopped else Ending.EXITED
            now = journal.life(ending, self.exited.result(), time.time())
            if self.instance.is_client and ending is Ending.EXITED:
                now = now.model_copy(update={"printed": journal.printed()})
        part, self._told = part_since(self._told, now, lives_on), now
        attempts = [x for x in journal.attempts(scenario.tools) if x.at not in self._told_attempts]
        self._told_attempts.update(each.at for each in attempts)
        return as_a_client(part) if self.instance.is_client else part, attempts
