"""A sandbox with its stand-ins, where one trial runs at a time."""

import asyncio
import contextlib
from collections.abc import Awaitable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from drillkit.common.log import log
from drillkit.common.threads import in_a_thread
from drillkit.probe.bytecode import MISSED
from drillkit.records.history import History, Trial
from drillkit.records.paths import RunPath
from drillkit.runtimes.base import Launch, Sandbox
from drillkit.runtimes.bytecode import Compiler
from drillkit.runtimes.warm import CannotFork, Forks, LeftOut, Preload, UnsafeImport, kind_of
from drillkit.services.stand_ins import StandIns
from drillkit.target.target import Surroundings
from drillkit.trial.instances import Instance, instances_of, process_at
from drillkit.trial.launcher import SURVEY, Launcher, ServerAddress
from drillkit.trial.resources import DrillResources
from drillkit.trial.system.run import SystemRun
from drillkit.trial.trial import run_trial, wait_for_the_clock
from drillkit.trial.trial_run import SlotResources, TrialRun
from drillkit.workers.forking import Forking, Preloads, Program
from drillkit.workspace.disk import Disk
from drillkit.workspace.workspace import LIFE, TMP, WORK, Workspace

_TRIAL = "trial"


class Heir(NamedTuple):
    """A life that needs a parent."""

    build: int
    path: RunPath
    life: int
    seed: int
    instance: Instance

    @property
    def program(self) -> Program:
        return self.build, self.instance.process


class UnsafeParent(CannotFork):
    def __init__(self, reason: str, heir: Heir) -> None:
        super().__init__(reason)
        self.heir = heir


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
        self._compiler = Compiler(sandbox, folder)
        self._run_of = SystemRun if target.is_a_system else TrialRun
        self._disk = Disk(self._workspace.folder)
        self._turn = asyncio.Lock()
        self._ahead: asyncio.Task[None] | None = None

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

    def loaded_files(self) -> set[str]:
        return self._forks.loaded_files()

    async def aclose(self) -> None:
        await self.stop_importing_ahead()
        await self._forks.aclose()

    def forget_template(self) -> None:
        """Its files have been replaced, as under --watch."""
        self._workspace.forget_template()

    async def run(
        self, trial: Trial, limit_seconds: float, preloads: Preloads, next_seed: int | None = None
    ) -> History:
        """With no `preloads` for its builds, the trial runs cold.

        If it needs new parents, those for `next_seed` import at the same time.
        """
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
                    await self._start_parents(run, preloads, next_seed)
                can_lend = self._workspace.can_be_parked and len(self._instances) == 1
                wait = lend_the_slot if can_lend else wait_for_the_clock
                history = await run_trial(run, clearing_up, wait)
                if not (preloads or trial.kills):
                    await self._compile_what_was_missed(trial)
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
            await self._compile_what_was_missed(trial)
            build = self._resources.build_of(trial, 0)
            for instance in self._instances:
                heirs = [Heir(build, trial.path, life, 1, instance) for life in (0, 1)]
                commands = [self._launch(each).argv for each in heirs]
                own = self._resources.builds[build][instance.process].own_packages
                survey = self._life_folder / instance.folder / SURVEY
                forking.learn((build, instance.process), survey, commands, own)
            return history

    async def _compile_what_was_missed(self, trial: Trial) -> None:
        build = self._resources.builds[self._resources.build_of(trial, 0)]
        for instance in self._instances:
            target, missed = build[instance.process], self._life_folder / instance.folder / MISSED
            await self._compiler.make_up_for(missed, target.platform, target.own_packages)

    async def hold_parents(self, path: RunPath, first_seed: int, other_seed: int) -> None:
        """Start the parents for a baseline on `other_seed`, and for resumes on it."""
        lives = (0, other_seed), (0, first_seed), (1, other_seed)
        wanted = [Heir(0, path, life, seed, x) for life, seed in lives for x in self._instances]
        for heir in self._lacking(wanted):  # In turn, or they would hold the cold baseline up.
            await self._forks.hold(self._launch(heir))

    def import_ahead(
        self, path: RunPath, seeds: Sequence[int], guesses: Preloads, limit_seconds: float
    ) -> None:
        """In the background. An import may write to the workspace, so trials wait for it."""
        heirs = [Heir(0, path, 0, seed, x) for seed in seeds for x in self._instances]

        async def take_a_turn() -> None:
            async with self._turn:
                if wanted := self._lacking(x for x in heirs if guesses.get(x.program)):
                    await self._lay_out_for(wanted)
                    await all_to_their_end(
                        self._forks.import_ahead(self._launch(x), guesses[x.program], limit_seconds)
                        for x in wanted
                    )

        self._ahead = asyncio.create_task(take_a_turn())

    async def stop_importing_ahead(self) -> None:
        if self._ahead:
            self._ahead.cancel()
            await asyncio.gather(self._ahead, return_exceptions=True)

    async def scout(self, heir: Heir, steps: Preload, limit_seconds: float) -> LeftOut:
        async with self._turn:
            await self._lay_out_for([heir])
            return await self._forks.scout(self._launch(heir), steps, limit_seconds)

    async def _start_parents(
        self, run: TrialRun, preloads: Preloads, next_seed: int | None
    ) -> None:
        trial = run.trial
        struck = {process_at(point, self._scenario.target) for point in trial.points}
        heirs = self._lacking(
            Heir(self._resources.build_of(trial, life), trial.path, life, seed, instance)
            for life, seed in enumerate(trial.hash_seeds)
            for instance in self._instances
            if not life or instance.process in struck
        )
        if next_seed is not None:
            heirs = self._lacking([*heirs, *(each._replace(seed=next_seed) for each in heirs)])

        async def prepare(heir: Heir) -> None:
            log.debug("A parent imports the libraries, for hash seed %d", heir.seed)
            try:
                await self._forks.prepare(self._launch(heir), preloads[heir.program], limit)
            except UnsafeImport as reason:
                raise UnsafeParent(str(reason), heir) from None

        limit = run.limit_seconds
        for build in sorted({each.build for each in heirs}):  # Each has settings of its own.
            await self._lay_out_for(of_the_build := [x for x in heirs if x.build == build])
            await all_to_their_end(map(prepare, of_the_build))

    def _lacking(self, heirs: Iterable[Heir]) -> list[Heir]:
        """One for each parent that they need, and that is not ready."""
        launches = ((each, self._launch(each)) for each in heirs)
        lacking = {kind_of(y): x for x, y in launches if not self._forks.is_ready_for(y)}
        return list(lacking.values())

    async def _lay_out_for(self, heirs: Sequence[Heir]) -> None:
        await in_a_thread(self._workspace.create)
        for build, path, life, _, instance in heirs:
            (self._workspace.folder / TMP / instance.folder).mkdir(exist_ok=True)
            self._launcher.write_settings(build, path, life, instance=instance)

    def _launch(self, heir: Heir) -> Launch:
        build, path, life, seed, instance = heir
        return self._launcher.launch(build, path, life > 0, seed, instance=instance)


async def all_to_their_end(work: Iterable[Awaitable[None]]) -> None:
    """All of it is over when this ends, also with the first one's error."""
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if outcome:
            raise outcome
