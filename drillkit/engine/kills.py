"""The kills with no swap: which to run, and what to hold each against."""

import asyncio
from collections.abc import Sequence

from drillkit.engine.baselines import Baselines
from drillkit.engine.session import Session
from drillkit.engine.trials import Planned, Trials
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.baseline.sampling import redrawn
from drillkit.judge.compare.damage import judge
from drillkit.judge.judgement import Judgement, conclude
from drillkit.plan import trials as plan
from drillkit.plan.points import Candidate
from drillkit.records.history import History

_Variants = tuple[tuple[str, tuple[int, ...]], ...]


async def run_kills(session: Session, trials: Trials, points: Sequence[Candidate]) -> None:
    options = session.options
    if options.is_replay:
        # For a swap, this is the control.
        only = options.only[:1] if options.swap else options.only
        await trials.run("Replay", [Planned(session.new_trial(only), True)] if only else [])
        return
    twice: list[plan.Kills] = []
    pairs: list[plan.Kills] = []

    def plan_second_kills(history: History, judgement: Judgement) -> None:
        # A point that fails by itself shows nothing new with a second kill.
        if options.depth > 1 and judgement.result.verdict == "pass":
            again, pair = plan.second_kills(history, options.seed)
            twice.extend(filter(None, [again]))
            pairs.extend(filter(None, [pair]))

    chosen = plan.choose(points, options.kills, options.seed, options.last_tried)
    first = [Planned(session.new_trial((each.point,)), each.in_every_baseline) for each in chosen]
    in_order = [first[index] for index in plan.telling_first(chosen, session.seeds)]
    in_order.sort(key=lambda each: options.last_tried.get(each.trial.kills[0], 0))
    await trials.run("Kills", in_order, plan_second_kills)
    second = sorted(twice, key=lambda kills: kills[0].name) + plan.choose_pairs(pairs, options.seed)
    await trials.run("Kills during recovery", [Planned(session.new_trial(x)) for x in second])


class KillReferee:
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

    async def judge(self, history: History) -> Judgement:
        judgement, variants = judge(history, self.expectation), _variants(history)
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
        judgement = judge(history, expectation)
        if judgement.damage:
            self._still_damaged.add(variants)
        return judgement

    async def add_controls(self, seeds: Sequence[int], cold: bool) -> None:
        for variants in [(), *self._still_damaged]:
            self._expectations[variants] = await self._baselines[variants].add_controls(seeds, cold)


def _variants(history: History) -> _Variants:
    return tuple(redrawn(history).items())
