"""The slots of a drill on this machine, among which it shares its trials out."""

import asyncio
import itertools

from drillkit.options import Options
from drillkit.plan.trials import hash_seeds
from drillkit.records.history import History, Trial
from drillkit.records.paths import RunPath
from drillkit.runtimes.warm import CannotFork
from drillkit.scenario.keys.faults import FAULTS
from drillkit.trial.resources import DrillResources
from drillkit.workers.dispatch import Dispatcher
from drillkit.workers.exclusive_lock import ExclusiveLock
from drillkit.workers.forking import Forking
from drillkit.workers.runner import Spending
from drillkit.workers.slot import Slot

_QUICK_SECONDS = 0.5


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
        preloads = {} if cold else self.forking.preloads
        with self._dispatcher.slot_for(trial.hash_seeds[-1] if preloads else None) as slot:
            try:
                history = await slot.run(trial, limit_seconds, preloads)
            except CannotFork as reason:
                self.forking.rule_out(str(reason))
                history = await slot.run(trial, limit_seconds, {})
        self._dispatcher.trial_seconds = sum(life.seconds for life in history.lives)
        return history

    async def _survey(self, trial: Trial, build: int, limit_seconds: float) -> History:
        baseline = trial.model_copy(update={"kills": (), "swap": "alone" if build else None})
        with self._dispatcher.slot_for(None) as slot:
            holding = asyncio.create_task(self._hold_parents(trial.path))
            try:
                history = await slot.survey(baseline, limit_seconds, self.forking)
            finally:
                await holding
        # A parent takes about as long as a cold life does to come to its graph.
        life = history.last
        ready = life.tasks[0].started if life.tasks else life.ended
        self._dispatcher.parent_seconds = ready - life.started
        return history

    async def _hold_parents(self, path: RunPath) -> None:
        """The survey leaves the other cores idle, so the first parents' containers start then."""
        programs = self._resources.builds[0].values()
        if not self.forking.preloads and all(each.surely_loads_the_probe for each in programs):
            first, *others = self._seeds
            for slot, seed in zip(itertools.cycle(self._slots), others):
                await slot.hold_parents(path, first, seed)
