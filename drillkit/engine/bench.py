"""A room with its stand-ins, where one trial runs at a time."""

import asyncio
import contextlib
import json
import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from pydantic import JsonValue

from drillkit.engine.briefing import SURVEY, Briefing, Listener
from drillkit.engine.disk import Disk
from drillkit.engine.faults import FAULTS
from drillkit.engine.kit import Kit
from drillkit.engine.scrub import scrubbed
from drillkit.engine.stage import Fittings, Stage
from drillkit.engine.target import Surroundings
from drillkit.engine.undeclared import Undeclared, ignored_tables
from drillkit.engine.workspace import HOME, LIFE, WORK, Workspace
from drillkit.records.history import Attempt, History, Trial
from drillkit.records.points import Point
from drillkit.runtimes.base import Room
from drillkit.runtimes.warm import Forks
from drillkit.scenario.target import OWN_PORT
from drillkit.world.world import World

_TRIAL = "trial"
_LATE_SECONDS = 1.05  # so that a key made from the clock's seconds differs

Preload = list[JsonValue]
"""What a parent imports, as a survey found it."""


class Bench:
    def __init__(self, kit: Kit, folder: Path, room: Room, world: World) -> None:
        self._kit, self._room, self._world = kit, room, world
        self._scenario = kit.project.scenario
        watched = self._scenario.watched_paths.values()
        self._workspace = Workspace(folder / _TRIAL, kit.template, watched, room.volumes)
        self._life_folder, self._work = (self._workspace.folder / name for name in (LIFE, WORK))
        self._inside = room.folder / _TRIAL
        self._forks = Forks(room, folder)
        self._disk = Disk(self._workspace.folder)
        self._turn = asyncio.Lock()

    async def start(self) -> None:
        self._work.mkdir(parents=True)  # for a parent that starts before the first trial
        await self._world.start(self._inside / WORK)
        offers, listener = dict(self._world.offers), None
        if server := self._scenario.target.server:
            listener = Listener(server.port, *self._room.address_for_server(server.port))
            offers[OWN_PORT] = str(listener.port)
        around = Surroundings(self._inside, self._room.probe_folder, offers)
        self._briefing = Briefing(self._kit, self._world, around, self._life_folder, listener)
        self._fittings = Fittings(
            self._kit,
            self._room,
            self._world,
            self._workspace,
            self._disk,
            self._briefing,
            offers,
        )

    async def aclose(self) -> None:
        await self._forks.aclose()

    async def run(
        self, trial: Trial, limit_seconds: float, preloads: Mapping[int, Preload]
    ) -> History:
        """With no `preloads` for its builds, the trial runs cold."""
        start = self._forks.start if preloads else self._room.start
        stage, has_turn = Stage(self._fittings, trial, limit_seconds, start), True

        async def wait_a_second() -> None:
            """Lend the bench to other trials. A checkpoint may hold its addresses, so come back."""
            nonlocal has_turn
            if not self._workspace.can_be_parked:
                await asyncio.sleep(_LATE_SECONDS)
                return
            parked = self._workspace.park()
            self._turn.release()
            has_turn = False
            await asyncio.sleep(_LATE_SECONDS)
            has_turn = await self._turn.acquire()
            self._workspace.restore(parked)

        await self._turn.acquire()
        async with contextlib.AsyncExitStack() as stack:
            stack.enter_context(self._disk.blamed_if_full())
            try:
                if preloads:
                    await self._start_parents(stage, preloads)
                await asyncio.to_thread(self._workspace.create)
                await stack.enter_async_context(self._world.trial(stage.ledger, self._work))
                if trial.fault:
                    await FAULTS[trial.fault](stage, trial.points[0])
                elif trial.pause_at:
                    await stage.live_with_pause(Point.parse(trial.pause_at), trial.pause_seconds)
                else:
                    await self._live_through_kills(stage, wait_a_second)
                return await self._history(stage, warm=bool(preloads))
            finally:  # The next trial need not wait while a database is dropped.
                if has_turn:
                    self._turn.release()

    async def survey(self, trial: Trial, limit_seconds: float) -> tuple[History, Preload | str]:
        """Run a baseline cold, and learn what to preload, or else why lives cannot be forked."""
        stage = Stage(self._fittings, trial, limit_seconds, self._room.start)
        async with self._turn:
            with self._disk.blamed_if_full():
                await asyncio.to_thread(self._workspace.create)
                async with self._world.trial(stage.ledger, self._work):
                    await stage.live(survey=True)
                    history = await self._history(stage, warm=False)
            return history, self._read_survey(self._kit.build_of(trial, 0))

    async def hold_parents(self, first_seed: int, other_seed: int) -> None:
        """Start the parents for a baseline on `other_seed`, and for resumes on it."""
        for life, seed in ((0, other_seed), (0, first_seed), (1, other_seed)):
            await self._forks.hold(self._briefing.launch(0, life, seed))

    def _read_survey(self, build: int) -> Preload | str:
        file = self._life_folder / SURVEY
        if not file.exists():
            return "the target does not exit through Python's exit handlers"
        found = json.loads(file.read_bytes())
        first, again = (self._briefing.launch(build, life, 1).argv for life in (0, 1))
        # A script's own interpreter stands before it, and an image finds the script on its PATH.
        program, *arguments = found["argv"][-len(first) :]
        is_same = os.path.basename(program) == os.path.basename(first[0]) and arguments == first[1:]
        if not is_same or first[0] != again[0]:
            return "the command does not start Python directly"
        own = self._kit.builds[build].own_packages
        return [x for x in found["steps"] if x[0] != "import" or x[1].partition(".")[0] not in own]

    async def _start_parents(self, stage: Stage, preloads: Mapping[int, Preload]) -> None:
        for life, seed in enumerate(stage.trial.hash_seeds):
            build = self._kit.build_of(stage.trial, life)
            launch = self._briefing.launch(build, life, seed)
            if not self._forks.is_ready_for(launch):
                await asyncio.to_thread(self._workspace.create)
                self._briefing.write_settings(build, life)
                await self._forks.prepare(launch, preloads[build], stage.limit_seconds)

    async def _live_through_kills(self, stage: Stage, wait: Callable[[], Awaitable[None]]) -> None:
        for point in stage.trial.points:
            if not await stage.kill_at(point):
                return
            if point.late:
                await wait()
        await stage.live()

    async def _history(self, stage: Stage, warm: bool) -> History:
        final = await self._world.final_effects(stage.ledger, self._kit.template, self._work)
        search = Undeclared(self._scenario, self._kit.template, self._workspace, stage.writers)
        undeclared = await asyncio.to_thread(search.find)
        ignored = ignored_tables(self._scenario, stage.ledger.commits)
        raw = History(
            trial=stage.trial,
            warm=warm,
            lives=tuple(stage.lives),
            attempts=(*stage.ledger.attempts, *(self._with_writer(x, stage) for x in final)),
            interim=tuple(stage.interim.effects),
            undeclared=tuple(undeclared.effects),
            uncompared=(*undeclared.uncompared, *ignored, *stage.interim.uncompared),
            calls=tuple(stage.ledger.calls),
        )
        aliases = {
            str(self._inside / WORK): "${workspace}",
            str(self._inside / HOME): "${home}",
            str(self._inside): "${trial}",
        }
        kit = self._kit
        return scrubbed(raw, kit.redaction_key, kit.secrets, aliases | self._world.aliases)

    def _with_writer(self, effect: Attempt, stage: Stage) -> Attempt:
        folder = self._briefing.watched.get(effect.service)
        return stage.writers.stamped(effect, f"{folder}{effect.path}") if folder else effect
