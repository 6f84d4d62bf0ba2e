"""A sandbox with its stand-ins, where one trial runs at a time."""

import asyncio
import contextlib
from pathlib import Path

from drillkit.common.log import log
from drillkit.records.history import History, Trial
from drillkit.records.paths import RunPath
from drillkit.runtimes.base import Launch, Sandbox
from drillkit.runtimes.warm import Forks
from drillkit.services.stand_ins import StandIns
from drillkit.target.target import Surroundings
from drillkit.trial.instances import Instance, instances_of, process_at
from drillkit.trial.launcher import SURVEY, Launcher, ServerAddress
from drillkit.trial.resources import DrillResources
from drillkit.trial.system.run import SystemRun
from drillkit.trial.trial import run_trial, wait_for_the_clock
from drillkit.trial.trial_run import SlotResources, TrialRun
from drillkit.workers.forking import Forking, Preloads
from drillkit.workspace.disk import Disk
from drillkit.workspace.workspace import LIFE, TMP, WORK, Workspace

_TRIAL = "trial"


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
        self._instances = instances_of(target := self._scenario.target)
        self._forks = Forks(sandbox, folder, len(self._instances))
        self._run_of = SystemRun if target.is_a_system else TrialRun
        self._disk = Disk(self._workspace.folder)
        self._turn = asyncio.Lock()

    async def start(self) -> None:
        self._work.mkdir(parents=True)  # for a parent that starts before the first trial
        await self._stand_ins.start(self._inside / WORK)
        listeners = {
            process: ServerAddress(server.port, *self._sandbox.address_for_server(server.port))
            for process, server in self._scenario.target.servers.items()
        }
        around = Surroundings(self._inside, self._sandbox.probe_folder, self._stand_ins.offers)
        self._launcher = Launcher(
            self._resources, self._stand_ins, around, self._life_folder, listeners
        )
        self._slot = SlotResources(
            self._resources,
            self._sandbox,
            self._stand_ins,
            self._workspace,
            self._disk,
            self._launcher,
        )

    async def aclose(self) -> None:
        await self._forks.aclose()

    async def run(self, trial: Trial, limit_seconds: float, preloads: Preloads) -> History:
        """With no `preloads` for its builds, the trial runs cold."""
        start = self._forks.start if preloads else self._sandbox.start
        run, has_turn = self._run_of(self._slot, trial, limit_seconds, start), True

        async def lend_the_slot() -> None:
            """Other trials use it meanwhile. A checkpoint may hold its addresses, so come back."""
            nonlocal has_turn
            parked = self._workspace.park()
            self._turn.release()
            has_turn = False
            await wait_for_the_clock()
            has_turn = await self._turn.acquire()
            self._workspace.restore(parked)

        await self._turn.acquire()
        async with contextlib.AsyncExitStack() as clearing_up:
            clearing_up.enter_context(self._disk.blamed_if_full())
            try:
                if preloads:
                    await self._start_parents(run, preloads)
                can_lend = self._workspace.can_be_parked and len(self._instances) == 1
                wait = lend_the_slot if can_lend else wait_for_the_clock
                history = await run_trial(run, clearing_up, wait)
                return history.model_copy(update={"warm": bool(preloads)})
            finally:  # The next trial need not wait while a database is dropped.
                if has_turn:
                    self._turn.release()

    async def survey(self, trial: Trial, limit_seconds: float, forking: Forking) -> History:
        """Run a baseline cold, and let `forking` learn from it what a parent is to import."""
        run = self._run_of(self._slot, trial, limit_seconds, self._sandbox.start, is_a_survey=True)
        async with self._turn, contextlib.AsyncExitStack() as clearing_up:
            clearing_up.enter_context(self._disk.blamed_if_full())
            history = await run_trial(run, clearing_up)
            build = self._resources.build_of(trial, 0)
            for instance in self._instances:
                commands = [self._launch(build, trial.path, x, 1, instance).argv for x in (0, 1)]
                own = self._resources.builds[build][instance.process].own_packages
                survey = self._life_folder / instance.folder / SURVEY
                forking.learn((build, instance.process), survey, commands, own)
            return history

    async def hold_parents(self, path: RunPath, first_seed: int, other_seed: int) -> None:
        """Start the parents for a baseline on `other_seed`, and for resumes on it."""
        for life, seed in ((0, other_seed), (0, first_seed), (1, other_seed)):
            for instance in self._instances:
                await self._forks.hold(self._launch(0, path, life, seed, instance))

    async def _start_parents(self, run: TrialRun, preloads: Preloads) -> None:
        trial = run.trial
        struck = {process_at(point, self._scenario.target) for point in trial.points}
        for life, seed in enumerate(trial.hash_seeds):
            build = self._resources.build_of(trial, life)
            for instance in (x for x in self._instances if not life or x.process in struck):
                launch = self._launch(build, trial.path, life, seed, instance)
                if not self._forks.is_ready_for(launch):
                    log.debug("A parent imports the libraries, for hash seed %d", seed)
                    await asyncio.to_thread(self._workspace.create)
                    (self._workspace.folder / TMP / instance.folder).mkdir(exist_ok=True)
                    self._launcher.write_settings(build, trial.path, life, instance=instance)
                    preload = preloads[build, instance.process]
                    await self._forks.prepare(launch, preload, run.limit_seconds)

    def _launch(self, build: int, path: RunPath, life: int, seed: int, of: Instance) -> Launch:
        return self._launcher.launch(build, path, life > 0, seed, instance=of)
