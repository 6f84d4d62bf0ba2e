"""The runs with no kill, and what is learned from them."""

import asyncio
import itertools
import time
from collections.abc import Sequence
from typing import Any

from drillkit.drill.session import Session
from drillkit.judge.baseline import health, serials
from drillkit.judge.baseline.expectation import Expectation
from drillkit.records.events import Event, PhaseStarted, RunFinished
from drillkit.records.history import History, Trial
from drillkit.records.verdicts import Doubt
from drillkit.workers.forking import UNLIKE_A_NEW_PROCESS

_MOST_EXTRA_ROUNDS = 4
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.05, 60


class Baselines:
    def __init__(
        self, session: Session, title: str | None = "Baselines", suffix: str = "", **fields: Any
    ) -> None:
        """`fields` are fields of each trial. With no `title`, the runs are not announced."""
        self._session, self._scenario = session, session.project.scenario
        self._title, self._suffix, self._fields = title, suffix + session.suffix, fields
        self._numbers = itertools.count(1)
        self.histories: list[History] = []
        self.doubts: list[Doubt] = []
        self._latest: tuple[list[str], Expectation] | None = None

    @property
    def has_crashed(self) -> bool:
        """Or hung: a made-up answer can do either to a pipeline that is right."""
        return any(each.code == "baseline-failed" for each in self.doubts)

    @property
    def refusals(self) -> list[Doubt]:
        return [each for each in self.doubts if each.code == "refused"]

    async def take(self, announced: bool = True, cold: bool = False) -> Expectation | None:
        """None where a run failed. With `cold`, forks are held against a first run that is none."""
        title, self._title = self._title, self._title if announced else None
        try:
            return await self._take(cold)
        finally:
            self._title = title

    async def _take(self, cold: bool) -> Expectation | None:
        session, seeds = self._session, self._session.seeds
        self._tell(PhaseStarted(self._title or "", len(seeds)))
        self.histories = await self._run("baseline", seeds[:1], cold)
        if not self._are_healthy(self.histories):
            await self._try_plain_ids(None)
            return None
        others = await self._run("baseline", seeds[1:])
        # Readings of the clock in whole seconds must differ too, or they would pass for constants.
        later = min(each.last.ended for each in (*self.histories, *others)) + 1
        # The second is for lives on a machine whose clock is behind this one's.
        for seconds in (min(1, later - time.time()), 1):
            if max(each.last.started for each in (*self.histories, *others)) < later:
                await asyncio.sleep(seconds)
                others += await self._run("baseline", seeds[-1:])
        is_first_fork = not self.histories[0].warm and any(each.warm for each in others)
        if is_first_fork and not await self._forks_behave(others, seeds):
            session.runner.forking.rule_out(UNLIKE_A_NEW_PROCESS)
            self._tell(PhaseStarted("Baselines again, cold", len(seeds) - 1))
            others = await self._run("baseline", seeds[1:])
        if not self._are_healthy(others):
            return None
        self.histories += others
        session.allow_for(max(each.last.seconds for each in self.histories))
        expectation = self._expect(self.histories)
        for _ in range(_MOST_EXTRA_ROUNDS):
            if expectation.needs_more_runs:
                expectation = await self.add_controls(seeds)
        await self._try_plain_ids(expectation)
        return expectation

    async def add_controls(self, seeds: Sequence[int], cold: bool = False) -> Expectation:
        self._tell(PhaseStarted("Controls with no kill", len(seeds)))
        for control in await self._run("control", seeds, cold):
            if self._are_healthy([control]):
                self.histories.append(control)
                self._session.allow_for(control.last.seconds)
        return Expectation(self.histories, self._scenario)

    async def add_paused_control(self, trial: History) -> Expectation:
        """It holds still where the trial was killed, to show what the lost time alone changes."""
        lost = trial.seconds - min(each.seconds for each in self.histories)
        pause: dict[str, Any] = {
            "pause_at": trial.trial.points[0].anchor.place,
            "pause_seconds": min(max(lost, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS),
        }
        self._tell(PhaseStarted("A control that is paused, not killed", 1))
        (control,) = await self._run("control", self._session.seeds[:1], **pause)
        is_alike = health.only_lost_time(control, self.histories)
        if is_alike and not health.baseline_failure(control, self._scenario):
            self.histories.append(control)
        return Expectation(self.histories, self._scenario)

    async def _try_plain_ids(self, expectation: Expectation | None) -> None:
        if self._fields or not serials.with_random_ids(self._scenario):
            return
        name = f"control-0-plain-ids{self._suffix}"
        trial = Trial(name=name, hash_seeds=self._session.seeds[:1], plain_ids=True)
        plain = await self._session.run(trial, cold=expectation is None)
        if expectation:
            matters = not serials.differs_only_in_ids(expectation, plain)
        else:
            matters = not health.baseline_failure(plain, self._scenario)
        if matters:
            self.doubts.append(serials.depends_on_ids(self._scenario))

    async def _forks_behave(self, forked: list[History], seeds: Sequence[int]) -> bool:
        """Whatever sets forks apart would otherwise be masked as the target's own variation.

        Forks may also agree with each other by chance, so in doubt more are added to `forked`.
        """
        for is_last_round in (False, False, True):
            if any(health.baseline_failure(each, self._scenario) for each in forked):
                break
            varying = self._expect([*self.histories, *forked]).varying
            if not varying or varying <= Expectation(forked, self._scenario).varying:
                return True
            if not is_last_round:
                self._tell(PhaseStarted("More baselines", len(seeds)))
                forked += await self._run("baseline", seeds)
        return False

    def _expect(self, histories: list[History]) -> Expectation:
        """The latest is kept, since one takes seconds to make from large histories."""
        names = [each.trial.name for each in histories]
        if not self._latest or self._latest[0] != names:
            self._latest = names, Expectation(histories, self._scenario)
        return self._latest[1]

    def _are_healthy(self, histories: list[History]) -> bool:
        failures = [x for each in histories if (x := health.baseline_failure(each, self._scenario))]
        self.doubts += [x for each in histories for x in health.life_doubts(each, self._scenario)]
        self.doubts += failures[:1]
        return not failures

    def _tell(self, event: Event) -> None:
        if self._title:
            self._session.listen(event)

    async def _run(
        self, role: str, seeds: Sequence[int], cold: bool = False, **fields: Any
    ) -> list[History]:
        trials = [
            Trial(
                name=f"{role}-{next(self._numbers)}{self._suffix}",
                hash_seeds=(seed,),
                **self._fields | fields,
            )
            for seed in seeds
        ]
        histories = {}

        async def run(trial: Trial) -> None:
            histories[trial.name] = await self._session.run(trial, cold)
            self._tell(RunFinished())

        await self._session.each(iter(trials), run)
        return [histories[trial.name] for trial in trials]
