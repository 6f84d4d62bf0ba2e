"""One trial in progress: starts its lives, and keeps what each of them did."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from drillkit.engine.aim import Aim
from drillkit.engine.briefing import Briefing
from drillkit.engine.client import Client
from drillkit.engine.disk import Disk
from drillkit.engine.endings import Watch
from drillkit.engine.interim import Interim
from drillkit.engine.journal import Journal
from drillkit.engine.kit import Kit
from drillkit.engine.workspace import LIFE, WORK, Workspace
from drillkit.engine.writers import Writers
from drillkit.records.errors import SetupError
from drillkit.records.history import Ending, Life, Trial
from drillkit.records.points import Point
from drillkit.runtimes.base import Launch, Room, RunningLife
from drillkit.runtimes.warm import CannotFork
from drillkit.scenario.target import OWN_PORT
from drillkit.world.ledger import Ledger
from drillkit.world.world import World

_BESIDE = "beside"
_LEEWAY = 2  # A life that does twice as much as any baseline may is taken to loop for ever.

Start = Callable[[Launch], AbstractAsyncContextManager[RunningLife]]


@dataclass(frozen=True)
class Fittings:
    """What a bench lends to each of its trials."""

    kit: Kit
    room: Room
    world: World
    workspace: Workspace
    disk: Disk
    briefing: Briefing
    offers: dict[str, str]


class Stage:
    def __init__(self, fittings: Fittings, trial: Trial, limit: float, start: Start) -> None:
        self._fittings, self._start = fittings, start
        self.trial, self.limit_seconds, self.ledger = trial, limit, Ledger(trial)
        self.scenario, self.backends = fittings.kit.project.scenario, fittings.world.site.backends
        self._leeway = _LEEWAY if trial.kills or trial.hot_at or trial.study else 1
        self.writers = Writers(fittings.briefing.trial, fittings.workspace.folder)
        folders = fittings.kit.template, fittings.workspace.folder / WORK
        self.interim = Interim(
            fittings.world, self.ledger, self.writers, folders, fittings.briefing.watched
        )
        # Beside another life, what a store holds after a task is a matter of chance.
        self._has_readings = bool(fittings.world.stores) and not (trial.overlaps or trial.study)
        server = self.scenario.target.server
        self._client = Client(server, fittings.offers) if server else None
        self._lives: dict[int, Life] = {}
        self._running: dict[int, Journal] = {}
        self._stored_at: dict[str, float] = {}
        self._numbers: dict[Watch, int] = {}

    @property
    def lives(self) -> list[Life]:
        return [self._lives[number] for number in sorted(self._lives)]

    async def live(self, aim: Point | None = None, survey: bool = False) -> Life:
        """One life, to its end or to a kill at this point."""
        async with self.life(Aim(aim) if aim else None, survey) as life:
            await life.wait()
        return self.lives[-1]

    async def live_with_pause(self, point: Point, seconds: float) -> None:
        async with self.life(Aim(point, lives_on=True)) as life:
            if await life.wait():
                await asyncio.sleep(seconds)
                life.hold.release()
                await life.wait()

    async def kill_at(self, point: Point, survives: Collection[str] | None = None) -> bool:
        """Returns whether the kill landed, and then leaves what the next life is to find."""
        if is_killed := (await self.live(point)).ending is Ending.KILLED:
            await self.clear_up(survives)
        return is_killed

    async def clear_up(self, survives: Collection[str] | None = None) -> None:
        survives = self.scenario.target.survives if survives is None else survives
        await asyncio.to_thread(self._fittings.workspace.after_kill, survives)

    async def resume(self) -> None:
        await self.clear_up()
        await self.live()

    def give_turn(self, life: Watch) -> None:
        """Of two lives, this is the one that acts now, and that a new process belongs to."""
        self.ledger.turn = number = self._numbers[life]
        build = self._fittings.kit.build_of(self.trial, number)
        self._fittings.briefing.write_settings(build, number, seat=self._seat(number))

    @contextlib.asynccontextmanager
    async def life(self, aim: Aim | None = None, survey: bool = False) -> AsyncIterator[Watch]:
        """It is killed if it outlasts the block. A life that another's block starts runs beside
        it, and both must be over when the inner block ends."""
        fittings, trial, number = self._fittings, self.trial, len(self._numbers)
        site, briefing, seat = fittings.world.site, fittings.briefing, self._seat(number)
        build = fittings.kit.build_of(trial, number)
        (folder := fittings.workspace.folder / LIFE / seat).mkdir(exist_ok=True)
        briefing.write_settings(build, number, aim, survey, trial.study, seat, self._has_readings)
        launch = briefing.launch(build, number, trial.hash_seeds[number], seat)
        with Journal(folder, aim, self._leeway, number, self.writers) as journal:
            readings: AbstractAsyncContextManager[None] = contextlib.nullcontext()
            if self._has_readings:
                readings = self.interim.serving(folder, journal, self.lives)
            self._running[number] = journal
            site.open_up(self.ledger, journal)
            try:
                async with readings, self._start(launch) as process:
                    watch = Watch(process, journal, self.ledger, self.limit_seconds)
                    with contextlib.closing(watch):
                        self._numbers[watch] = number
                        watch.kill_when(lambda: self._excess(number, journal))
                        if self._client:
                            watch.drive(self._client, int(fittings.offers[OWN_PORT]))
                        yield watch
                        end, ended = await watch.end(), time.time()
            finally:
                site.hang_up()
                for each in self._running.values():
                    each.hold.release()  # A stand-in may still wait for it.
                del self._running[number]
            await site.settle()
            self.writers.modes |= await fittings.room.reclaim()
            excess = self._excess(number, journal)
            record = journal.life(end.ending, end.exit_status, ended)
        facts: dict[str, object] = {"lived_on": watch.was_struck and end.ending != Ending.KILLED}
        if client := self._client:
            facts |= {"result": end.result, "failure": end.failure, "approvals": client.approvals}
        elif end.ending is Ending.EXITED and not excess:
            facts["printed"] = journal.printed()
        if excess:
            facts |= {"ending": Ending.TIMED_OUT, "result": None, "excess": excess}
        record = record.model_copy(update=facts)
        fittings.disk.check_after(record)
        self._keep(number, journal, record)

    def _seat(self, number: int) -> str:
        return _BESIDE if any(other < number for other in self._running) else ""

    def _excess(self, number: int, journal: Journal) -> str | None:
        """Why a life counts as hung. Raises SetupError for what is no fault of a resume's."""
        self._fittings.disk.check()
        if failure := self._fittings.world.site.failure:
            raise failure
        excess = self.ledger.excess(number, self._leeway) or journal.excess()
        if excess and self._leeway == 1:
            raise SetupError(
                f"with no kill, the target {excess}, which is the limit. If it is not in an "
                "endless loop, drill it on a smaller job."
            )
        return excess

    def _keep(self, number: int, journal: Journal, life: Life) -> None:
        if journal.unlike_cold:
            raise CannotFork(journal.unlike_cold)
        self._lives[number] = life
        self.ledger.add(number, journal.attempts(self.scenario.tools))
        if beside := self._lives.get(number + 1):
            # A later life's state counts as the last stored, unless this one stored after it.
            newer = {x for x, at in journal.stored_at.items() if at > self._stored_at.get(x, 0)}
            kept = {thread: state for thread, state in beside.states.items() if thread not in newer}
            self._lives[number + 1] = beside.model_copy(update={"states": kept})
        self._stored_at = journal.stored_at
