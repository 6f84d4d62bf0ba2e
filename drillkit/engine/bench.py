"""A room with its stand-ins, where one life runs at a time."""

import asyncio
import contextlib
import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import JsonValue

from drillkit.engine.briefing import SURVEY, Briefing, Listener
from drillkit.engine.client import Client
from drillkit.engine.endings import Watch
from drillkit.engine.journal import Journal
from drillkit.engine.kit import Kit
from drillkit.engine.scrub import scrubbed
from drillkit.engine.target import Surroundings
from drillkit.engine.workspace import HOME, LIFE, WORK, Workspace
from drillkit.records.errors import SetupError
from drillkit.records.history import FILE, Attempt, Ending, History, Life, Trial
from drillkit.records.points import OUTSIDE, Point
from drillkit.runtimes.base import Launch, Room, RunningLife
from drillkit.runtimes.warm import CannotFork, Forks
from drillkit.scenario.target import OWN_PORT
from drillkit.world.ledger import Ledger
from drillkit.world.world import World

_TRIAL = "trial"
_LATE_SECONDS = 1.05  # so that a key made from the clock's seconds differs

Preload = list[JsonValue]
"""What a parent imports, as a survey found it."""


@dataclass
class _Run:
    """A trial in progress."""

    trial: Trial
    limit_seconds: float
    start: Callable[[Launch], AbstractAsyncContextManager[RunningLife]]
    client: Client | None
    has_turn: bool = True
    lives: list[Life] = field(default_factory=list)
    file_writers: dict[str, tuple[int, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.ledger = Ledger(self.trial)


class Bench:
    def __init__(self, kit: Kit, folder: Path, room: Room, world: World) -> None:
        self._kit, self._room, self._world = kit, room, world
        self._scenario = kit.project.scenario
        watched = self._scenario.watched_paths.values()
        self._workspace = Workspace(folder / _TRIAL, kit.template, watched, room.volumes)
        self._life_folder, self._work = (self._workspace.folder / name for name in (LIFE, WORK))
        self._inside = room.folder / _TRIAL
        self._forks = Forks(room, folder)
        self._turn = asyncio.Lock()

    async def start(self) -> None:
        self._work.mkdir(parents=True)  # for a parent that starts before the first trial
        await self._world.start(self._inside / WORK)
        self._offers, listener = dict(self._world.offers), None
        if server := self._scenario.target.server:
            listener = Listener(server.port, *self._room.address_for_server(server.port))
            self._offers[OWN_PORT] = str(listener.port)
        around = Surroundings(self._inside, self._room.probe_folder, self._offers)
        self._briefing = Briefing(self._kit, self._world, around, self._life_folder, listener)

    async def aclose(self) -> None:
        await self._forks.aclose()

    async def run(
        self, trial: Trial, limit_seconds: float, preloads: Mapping[int, Preload]
    ) -> History:
        """With no `preloads` for its builds, the trial runs cold."""
        start = self._forks.start if preloads else self._room.start
        run = _Run(trial, limit_seconds, start, self._client())
        await self._turn.acquire()
        async with contextlib.AsyncExitStack() as stack:
            try:
                if preloads:
                    await self._start_parents(run, preloads)
                await asyncio.to_thread(self._workspace.create)
                await stack.enter_async_context(self._world.trial(run.ledger, self._work))
                await self._live_through_kills(run)
                return await self._history(run, warm=bool(preloads))
            finally:  # The next trial need not wait while a database is dropped.
                if run.has_turn:
                    self._turn.release()

    async def survey(self, trial: Trial, limit_seconds: float) -> tuple[History, Preload | str]:
        """Run a baseline cold, and learn what to preload, or else why lives cannot be forked."""
        run = _Run(trial, limit_seconds, self._room.start, self._client())
        async with self._turn:
            await asyncio.to_thread(self._workspace.create)
            async with self._world.trial(run.ledger, self._work):
                await self._live(run, None, survey=True)
                history = await self._history(run, warm=False)
            return history, self._read_survey(self._kit.build_of(trial, 0))

    async def hold_parents(self, first_seed: int, other_seed: int) -> None:
        """Start the parents for a baseline on `other_seed`, and for resumes on it."""
        for life, seed in ((0, other_seed), (0, first_seed), (1, other_seed)):
            await self._forks.hold(self._briefing.launch(0, life, seed))

    def _client(self) -> Client | None:
        server = self._scenario.target.server
        return Client(server, self._offers) if server else None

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

    async def _start_parents(self, run: _Run, preloads: Mapping[int, Preload]) -> None:
        for life, seed in enumerate(run.trial.hash_seeds):
            build = self._kit.build_of(run.trial, life)
            launch = self._briefing.launch(build, life, seed)
            if not self._forks.is_ready_for(launch):
                await asyncio.to_thread(self._workspace.create)
                self._briefing.write_settings(build, life)
                await self._forks.prepare(launch, preloads[build], run.limit_seconds)

    async def _live_through_kills(self, run: _Run) -> None:
        for aim in (*run.trial.points, None):
            life = await self._live(run, aim)
            if aim is None or life.ending is not Ending.KILLED:
                return
            await asyncio.to_thread(self._workspace.after_kill, self._scenario.target.survives)
            if aim.late:
                await self._wait_a_second(run)

    async def _wait_a_second(self, run: _Run) -> None:
        """Lend the bench to other trials. Its addresses may be in the checkpoint, so come back."""
        if not self._workspace.can_be_parked:
            await asyncio.sleep(_LATE_SECONDS)
            return
        parked = self._workspace.park()
        self._turn.release()
        run.has_turn = False
        await asyncio.sleep(_LATE_SECONDS)
        run.has_turn = await self._turn.acquire()
        self._workspace.restore(parked)

    async def _live(self, run: _Run, aim: Point | None, survey: bool = False) -> Life:
        site, index = self._world.site, len(run.lives)
        build = self._kit.build_of(run.trial, index)
        launch = self._briefing.launch(build, index, run.trial.hash_seeds[index])
        self._briefing.write_settings(build, index, aim, survey, run.trial.study)
        with Journal(self._life_folder, aim) as journal:
            site.open_up(run.ledger, journal)
            try:
                async with run.start(launch) as life:
                    watch = Watch(life, journal, run.ledger, run.limit_seconds)
                    end = await (
                        watch.server(run.client, int(self._offers[OWN_PORT]))
                        if run.client
                        else watch.program()
                    )
                    ended = time.time()
            finally:
                site.hang_up()
            await site.settle()
            await self._room.reclaim()
            if failure := site.failure:
                is_plain = isinstance(failure, SetupError)
                raise failure if is_plain else SetupError(f"a stand-in failed: {failure!r}")
            record = journal.life(end.ending, end.exit_status, ended)
        if journal.unlike_cold:
            raise CannotFork(journal.unlike_cold)
        if run.client:
            told = {"result": end.result, "failure": end.failure, "approvals": run.client.approvals}
            record = record.model_copy(update=told)
        run.lives.append(record)
        run.ledger.add(journal.attempts(self._scenario.tools))
        run.file_writers |= {path: (index, task) for path, task in journal.file_writers.items()}
        return run.lives[-1]

    async def _history(self, run: _Run, warm: bool) -> History:
        final = await self._world.final_effects(run.ledger, self._kit.template, self._work)
        raw = History(
            trial=run.trial,
            warm=warm,
            lives=tuple(run.lives),
            attempts=(*run.ledger.attempts, *(self._with_writer(x, run) for x in final)),
            calls=tuple(run.ledger.calls),
        )
        aliases = {
            str(self._inside / WORK): "${workspace}",
            str(self._inside / HOME): "${home}",
            str(self._inside): "${trial}",
        }
        kit = self._kit
        return scrubbed(raw, kit.redaction_key, kit.secrets, aliases | self._world.aliases)

    def _with_writer(self, effect: Attempt, run: _Run) -> Attempt:
        if effect.method != FILE:
            return effect
        folder = self._inside / WORK / self._scenario.watched_paths[effect.service]
        life, task = run.file_writers.get(f"{folder}{effect.path}", (0, OUTSIDE))
        return effect.model_copy(update={"life": life, "task": task})
