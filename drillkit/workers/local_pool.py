"""The slots of a drill on this machine, among which it shares its trials out."""

import asyncio
import contextlib
import itertools
from collections import Counter

from drillkit.common.log import log
from drillkit.common.wording import listing
from drillkit.options import Options
from drillkit.plan.trials import hash_seeds
from drillkit.records.history import History, Trial
from drillkit.records.paths import RunPath
from drillkit.runtimes.warm import CannotFork, LeftOut
from drillkit.scenario.keys.faults import FAULTS
from drillkit.trial.resources import DrillResources
from drillkit.workers.dispatch import Dispatcher
from drillkit.workers.exclusive_lock import ExclusiveLock
from drillkit.workers.forking import Forking, Preloads, Program
from drillkit.workers.runner import Spending
from drillkit.workers.slot import Slot, UnsafeParent, all_to_their_end
from drillkit.workers.survey_memory import SurveyMemory

_QUICK_SECONDS = 0.5
_MOST_SCOUTS = 3  # Once one library is left out, the next may start the same thread.


class LocalPool:
    def __init__(
        self,
        runtime: str,
        reason: str,
        fingerprint: str,
        resources: DrillResources,
        slots: list[Slot],
        options: Options,
    ) -> None:
        self.runtime, self.reason, self.fingerprint = runtime, reason, fingerprint
        self.forking = Forking.on_this_machine(not options.cold, resources.has_probe)
        self._resources, self._slots, self._seeds = resources, slots, hash_seeds(options.seed)
        self._dispatcher = Dispatcher(slots)
        self._surveying, self._exclusive = asyncio.Lock(), ExclusiveLock()
        self._scouting, self._scouts = asyncio.Lock(), Counter[Program]()
        self._memory = SurveyMemory(resources.builds)

    @property
    def capacity(self) -> int:
        """Trials queue at each slot, so that none stands idle while one is judged.

        Quick ones need a longer queue to fill the second that a late resume waits.
        """
        are_quick = 0 < self._dispatcher.trial_seconds < _QUICK_SECONDS
        return (4 if are_quick else 2) * len(self._slots)

    @property
    def spending(self) -> Spending:
        return Spending(self._resources.sources.upstream_calls, self._resources.sources.recorded)

    async def run(self, trial: Trial, limit_seconds: float, cold: bool) -> History:
        alone = bool(trial.fault and FAULTS[trial.fault].runs_alone)
        async with self._exclusive.holding(alone):
            return await self._run(trial, limit_seconds, cold)

    async def _run(self, trial: Trial, limit_seconds: float, cold: bool) -> History:
        builds = {self._resources.build_of(trial, life) for life in range(len(trial.hash_seeds))}
        for build in () if cold else sorted(builds):
            async with self._surveying:
                if self.forking.needs_a_survey(build):
                    history = await self._survey(trial, build, limit_seconds)
                    if history.trial == trial:
                        return history
        cold = cold or bool(trial.fault and self.forking.is_behind_a_shell)
        while True:
            preloads = {} if cold else self.forking.preloads
            if done := await self._try(trial, limit_seconds, preloads):
                self._dispatcher.trial_seconds = sum(life.seconds for life in done.lives)
                return done

    async def _try(self, trial: Trial, limit_seconds: float, preloads: Preloads) -> History | None:
        """None where it has to be run again, with other parents or none."""
        # Kills follow the baselines, and all of them begin on the first seed.
        next_seed = None if trial.kills or trial.swap else self._seeds[0]
        with self._dispatcher.slot_for(trial.hash_seeds[-1] if preloads else None) as slot:
            try:
                return await slot.run(trial, limit_seconds, preloads, next_seed)
            except UnsafeParent as unsafe:
                async with self._scouting:
                    if preloads == self.forking.preloads:  # Or another trial has seen to it.
                        await self._leave_out_the_culprits(slot, unsafe, limit_seconds)
            except CannotFork as reason:
                if not preloads:
                    raise
                self.forking.rule_out(str(reason))
        return None

    async def _leave_out_the_culprits(
        self, slot: Slot, unsafe: UnsafeParent, limit_seconds: float
    ) -> None:
        forking, program = self.forking, unsafe.heir.program
        steps, self._scouts[program] = forking.preloads[program], self._scouts[program] + 1
        if self._scouts[program] <= _MOST_SCOUTS:
            log.info("Looking for the culprit, since %s", unsafe)
            with contextlib.suppress(CannotFork):
                forking.leave_out(program, await slot.scout(unsafe.heir, steps, limit_seconds))
                self._memory.keep(forking)
        if forking.preloads.get(program) == steps:
            culprits = forking.left_out.get(program, LeftOut()).culprits
            forking.rule_out(str(unsafe) + f", besides {listing([*culprits])}" * bool(culprits))

    async def _survey(self, trial: Trial, build: int, limit_seconds: float) -> History:
        unkilled = {"kills": (), "may_start_from_a_copy": False}
        baseline = trial.model_copy(update=unkilled | {"swap": "alone" if build else None})
        guesses = {} if self.forking.surveys else self._memory.guesses()
        with self._dispatcher.slot_for(None) as slot:
            holding = asyncio.create_task(
                self._hold_parents(trial.path, slot, guesses, limit_seconds)
            )
            try:
                history = await slot.survey(baseline, limit_seconds, self.forking)
            finally:
                await holding
        self._memory.recall_culprits(self.forking)
        self._memory.keep(self.forking)
        preloads = self.forking.preloads
        if any(steps != preloads.get(x, [])[: len(steps)] for x, steps in guesses.items()):
            await all_to_their_end(each.stop_importing_ahead() for each in self._slots)
        # A parent takes about as long as a cold life does to come to its graph.
        life = history.last
        ready = life.tasks[0].started if life.tasks else life.ended
        self._dispatcher.parent_seconds = ready - life.started
        return history

    async def _hold_parents(
        self, path: RunPath, surveying: Slot, guesses: Preloads, limit_seconds: float
    ) -> None:
        """The survey leaves the other cores idle, so the first parents start then.

        In the other slots they also import what the last drill's survey began with.
        """
        programs = self._resources.builds[0].values()
        if self.forking.surveys or not all(each.surely_loads_the_probe for each in programs):
            return
        first, *others = self._seeds
        for slot, seed in reversed(list(zip(itertools.cycle(self._slots), others))):
            await slot.hold_parents(path, first, seed)
            if slot is not surveying:
                slot.import_ahead(path, (seed, first), guesses, limit_seconds)
