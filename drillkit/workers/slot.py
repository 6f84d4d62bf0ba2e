"""A sandbox with its stand-ins, where one trial runs at a time."""

import asyncio
import contextlib
import json
import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from pydantic import JsonValue

from drillkit.faults import FAULTS
from drillkit.records.history import Attempt, History, Trial
from drillkit.records.points import Point
from drillkit.redact import redacted
from drillkit.runtimes.base import Sandbox
from drillkit.runtimes.warm import Forks
from drillkit.scenario.target import OWN_PORT
from drillkit.services.stand_ins import StandIns
from drillkit.target.target import Surroundings
from drillkit.trial.launcher import SURVEY, Launcher, Listener
from drillkit.trial.resources import DrillResources
from drillkit.trial.trial_run import SlotResources, TrialRun
from drillkit.workspace.disk import Disk
from drillkit.workspace.undeclared import Undeclared, ignored_tables
from drillkit.workspace.workspace import HOME, LIFE, WORK, Workspace

_TRIAL = "trial"
_LATE_SECONDS = 1.05  # so that a key made from the clock's seconds differs

Preload = list[JsonValue]
"""What a parent imports, as a survey found it."""


class Slot:
    def __init__(
        self, resources: DrillResources, folder: Path, sandbox: Sandbox, stand_ins: StandIns
    ) -> None:
        self._resources, self._sandbox, self._stand_ins = resources, sandbox, stand_ins
        self._scenario = resources.project.scenario
        watched = self._scenario.watched_paths.values()
        self._workspace = Workspace(folder / _TRIAL, resources.template, watched, sandbox.volumes)
        self._life_folder, self._work = (self._workspace.folder / name for name in (LIFE, WORK))
        self._inside = sandbox.folder / _TRIAL
        self._forks = Forks(sandbox, folder)
        self._disk = Disk(self._workspace.folder)
        self._turn = asyncio.Lock()

    async def start(self) -> None:
        self._work.mkdir(parents=True)  # for a parent that starts before the first trial
        await self._stand_ins.start(self._inside / WORK)
        offers, listener = dict(self._stand_ins.offers), None
        if server := self._scenario.target.server:
            listener = Listener(server.port, *self._sandbox.address_for_server(server.port))
            offers[OWN_PORT] = str(listener.port)
        around = Surroundings(self._inside, self._sandbox.probe_folder, offers)
        self._launcher = Launcher(
            self._resources, self._stand_ins, around, self._life_folder, listener
        )
        self._slot = SlotResources(
            self._resources,
            self._sandbox,
            self._stand_ins,
            self._workspace,
            self._disk,
            self._launcher,
            offers,
        )

    async def aclose(self) -> None:
        await self._forks.aclose()

    async def run(
        self, trial: Trial, limit_seconds: float, preloads: Mapping[int, Preload]
    ) -> History:
        """With no `preloads` for its builds, the trial runs cold."""
        start = self._forks.start if preloads else self._sandbox.start
        run, has_turn = TrialRun(self._slot, trial, limit_seconds, start), True

        async def wait_a_second() -> None:
            """Lend the slot to other trials. A checkpoint may hold its addresses, so come back."""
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
                    await self._start_parents(run, preloads)
                await asyncio.to_thread(self._workspace.create)
                await stack.enter_async_context(self._stand_ins.trial(run.ledger, self._work))
                if trial.fault:
                    await FAULTS[trial.fault](run, trial.points[0])
                elif trial.pause_at:
                    await run.live_with_pause(Point.parse(trial.pause_at), trial.pause_seconds)
                else:
                    await self._live_through_kills(run, wait_a_second)
                return await self._history(run, warm=bool(preloads))
            finally:  # The next trial need not wait while a database is dropped.
                if has_turn:
                    self._turn.release()

    async def survey(self, trial: Trial, limit_seconds: float) -> tuple[History, Preload | str]:
        """Run a baseline cold, and learn what to preload, or else why lives cannot be forked."""
        run = TrialRun(self._slot, trial, limit_seconds, self._sandbox.start)
        async with self._turn:
            with self._disk.blamed_if_full():
                await asyncio.to_thread(self._workspace.create)
                async with self._stand_ins.trial(run.ledger, self._work):
                    await run.live(survey=True)
                    history = await self._history(run, warm=False)
            return history, self._read_survey(self._resources.build_of(trial, 0))

    async def hold_parents(self, first_seed: int, other_seed: int) -> None:
        """Start the parents for a baseline on `other_seed`, and for resumes on it."""
        for life, seed in ((0, other_seed), (0, first_seed), (1, other_seed)):
            await self._forks.hold(self._launcher.launch(0, life, seed))

    def _read_survey(self, build: int) -> Preload | str:
        file = self._life_folder / SURVEY
        if not file.exists():
            return "the target does not exit through Python's exit handlers"
        found = json.loads(file.read_bytes())
        first, again = (self._launcher.launch(build, life, 1).argv for life in (0, 1))
        # A script's own interpreter stands before it, and an image finds the script on its PATH.
        program, *arguments = found["argv"][-len(first) :]
        is_same = os.path.basename(program) == os.path.basename(first[0]) and arguments == first[1:]
        if not is_same or first[0] != again[0]:
            return "the command does not start Python directly"
        own = self._resources.builds[build].own_packages
        return [x for x in found["steps"] if x[0] != "import" or x[1].partition(".")[0] not in own]

    async def _start_parents(self, run: TrialRun, preloads: Mapping[int, Preload]) -> None:
        for life, seed in enumerate(run.trial.hash_seeds):
            build = self._resources.build_of(run.trial, life)
            launch = self._launcher.launch(build, life, seed)
            if not self._forks.is_ready_for(launch):
                await asyncio.to_thread(self._workspace.create)
                self._launcher.write_settings(build, life)
                await self._forks.prepare(launch, preloads[build], run.limit_seconds)

    async def _live_through_kills(self, run: TrialRun, wait: Callable[[], Awaitable[None]]) -> None:
        for point in run.trial.points:
            if not await run.kill_at(point):
                return
            if point.late:
                await wait()
        await run.live()

    async def _history(self, run: TrialRun, warm: bool) -> History:
        final = await self._stand_ins.final_effects(
            run.ledger, self._resources.template, self._work
        )
        search = Undeclared(self._scenario, self._resources.template, self._workspace, run.writers)
        undeclared = await asyncio.to_thread(search.find)
        ignored = ignored_tables(self._scenario, run.ledger.commits)
        raw = History(
            trial=run.trial,
            warm=warm,
            lives=tuple(run.lives),
            attempts=(*run.ledger.attempts, *(self._with_writer(x, run) for x in final)),
            interim=tuple(run.interim.effects),
            undeclared=tuple(undeclared.effects),
            uncompared=(*undeclared.uncompared, *ignored, *run.interim.uncompared),
            calls=tuple(run.ledger.calls),
        )
        aliases = {
            str(self._inside / WORK): "${workspace}",
            str(self._inside / HOME): "${home}",
            str(self._inside): "${trial}",
        }
        resources = self._resources
        return redacted(
            raw, resources.redaction_key, resources.secrets, aliases | self._stand_ins.aliases
        )

    def _with_writer(self, effect: Attempt, run: TrialRun) -> Attempt:
        folder = self._launcher.watched.get(effect.service)
        return run.writers.stamped(effect, f"{folder}{effect.path}") if folder else effect
