"""Holds the kills with no swap against runs with no kill."""

import asyncio
from collections.abc import Container, Sequence

from drillkit.drill.session import Session
from drillkit.drill.steps.baselines import Baselines
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.baseline.sampling import redrawn
from drillkit.judge.compare.damage import judge
from drillkit.judge.judgement import Judgement, conclude
from drillkit.records.history import History

_Variants = tuple[tuple[str, tuple[int, ...]], ...]


class KillComparator:
    """A model that is asked again may rightly answer otherwise. Such a trial is held against runs
    with no kill that are given the answers which it went on with."""

    def __init__(self, session: Session, baselines: Baselines, expectation: Expectation) -> None:
        self._session = session
        self._baselines: dict[_Variants, Baselines] = {(): baselines}
        self._expectations: dict[_Variants, Expectation | None] = {(): expectation}
        self._taking = asyncio.Lock()
        self._still_damaged: set[_Variants] = set()

    @property
    def expectation(self) -> Expectation:
        expectation = self._expectations[()]
        assert expectation
        return expectation

    def expectation_for(self, history: History) -> Expectation:
        return self._expectations.get(_variants(history)) or self.expectation

    async def judge(self, history: History, confirmed: Container[str]) -> Judgement:
        judgement, variants = judge(history, self.expectation, confirmed), _variants(history)
        if not (judgement.damage and variants):
            return judgement
        async with self._taking:
            if variants not in self._baselines:
                suffix = f"-redrawn-{len(self._baselines)}"
                baselines = Baselines(self._session, None, suffix, variants=dict(variants))
                self._baselines[variants] = baselines
                self._expectations[variants] = await baselines.take()
        expectation, doubts = self._expectations[variants], self._baselines[variants].doubts
        if expectation is None or doubts or expectation.doubts:
            doubts = [*doubts, *(expectation.doubts if expectation else ())]
            return conclude(history, self.expectation.baseline, [], doubts)
        judgement = judge(history, expectation, confirmed)
        if judgement.damage:
            self._still_damaged.add(variants)
        return judgement

    async def add_controls(self, seeds: Sequence[int], cold: bool) -> None:
        for variants in [(), *self._still_damaged]:
            self._expectations[variants] = await self._baselines[variants].add_controls(seeds, cold)

    async def add_paused_control(self, trial: History) -> None:
        variants = _variants(trial) if self._expectations.get(_variants(trial)) else ()
        self._expectations[variants] = await self._baselines[variants].add_paused_control(trial)


def _variants(history: History) -> _Variants:
    return tuple(redrawn(history).items())
