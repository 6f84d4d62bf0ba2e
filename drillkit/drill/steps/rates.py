"""Repeats each boundary's controls and swaps, to tell the swap from a model's own noise."""

from collections import defaultdict

from drillkit.drill.judging.swap_comparator import SwapComparator
from drillkit.drill.judging.trials import Planned, Trials
from drillkit.drill.session import Session
from drillkit.judge.baseline.sampling import Culprit, culprit, rate
from drillkit.judge.doubts import noise_unclear
from drillkit.judge.judgement import Judgement
from drillkit.judge.swap.examine import examine
from drillkit.plan.swaps import Step
from drillkit.records.history import History, Trial
from drillkit.records.swaps import Boundary, Grade, Rate
from drillkit.records.verdicts import Doubt

_Draws = defaultdict[Step, dict[int, bool]]
"""For each boundary and draw, whether any of its runs diverged."""


class Rates:
    def __init__(self, session: Session, comparator: SwapComparator, trials: Trials) -> None:
        self._session, self._comparator, self._trials = session, comparator, trials
        self._rates: dict[Step, tuple[Rate, Rate]] = {}
        self._unclear: set[Step] = set()
        self._controls: _Draws = defaultdict(dict)
        self._swaps: _Draws = defaultdict(dict)
        self.doubts: list[Doubt] = []

    async def measure(self) -> None:
        session, comparator = self._session, self._comparator
        if session.options.repeat == 1 and not comparator.is_noisy:
            return
        firsts = self._worth_repeating()
        for trial in firsts:
            self._count_swap(session.folder.load_history(trial.name))
        later = range(1, session.options.repeat)
        repeats = [self._again(trial, draw) for draw in later for trial in firsts]
        await self._trials.run("Swaps, repeated", repeats, lambda x, _: self._count_swap(x))
        await self._count_controls({trial.kills[0] for trial in firsts if trial.kills})
        self._conclude()
        await self._trials.review.judge_again(lambda each: each.is_suspect)
        await self._trials.review.check_damage()

    def added_to(self, boundary: Boundary, step: Step) -> Boundary:
        control, swap = self._rates.get(step, (None, None))
        facts: dict[str, object] = {"control_rate": control, "swap_rate": swap}
        if step in self._unclear and boundary.grade is not Grade.RESTART:
            facts["grade"] = Grade.UNKNOWN
        return boundary.model_copy(update=facts)

    def _worth_repeating(self) -> list[Trial]:
        """At each boundary: the hot swap, a plain kill, those at effects, and one that diverged."""
        chosen: dict[object, str] = {}
        for each in self._trials.judgements:
            result = each.result
            if result.grade:
                chosen.setdefault((result.boundary, *_role(each)), result.name)
        return [self._session.folder.load_history(name).trial for name in chosen.values()]

    def _again(self, trial: Trial, draw: int) -> Planned:
        swap = {"swap": trial.swap, "hot_at": trial.hot_at, "draw": draw}
        return Planned(self._session.new_trial(tuple(trial.points), **swap))

    def _count_swap(self, history: History) -> None:
        self._count(self._swaps, [self._comparator.step_of(history.trial)], history)

    async def _count_controls(self, points: set[str]) -> None:
        """The old model's noise shows in its kills, and the new one's in its runs alone."""
        session, comparator = self._session, self._comparator
        for history in (
            comparator.sides.old.baseline,
            comparator.sides.new.baseline,
            *comparator.draws,
        ):
            self._count(self._controls, list(self._swaps), history)
        firsts = [
            session.folder.load_history(comparator.controls[x].result.name) for x in sorted(points)
        ]
        for history in firsts:
            self._count_control(history)
        trials = [
            each.trial.model_copy(update={"name": f"{each.trial.name}-draw-{draw}", "draw": draw})
            for each in firsts
            for draw in sorted(self._swaps[comparator.step_of(each.trial)])
            if draw
        ]

        await session.run_unjudged("Controls, repeated", trials, self._count_control)

    def _count_control(self, history: History) -> None:
        self._count(self._controls, [self._comparator.step_of(history.trial)], history)

    def _count(self, draws: _Draws, steps: list[Step], history: History) -> None:
        draw = history.trial.draw
        grading = examine(history, self._comparator.sides.without(draw))
        self.doubts += grading.doubts
        for step in steps if grading.grade else ():
            draws[step][draw] = draws[step].get(draw, False) or grading.grade is Grade.RESTART

    def _conclude(self) -> None:
        suspects = {each.result.boundary for each in self._trials.judgements if each.is_suspect}
        for step, swaps in self._swaps.items():
            noise = sum(self._controls[step].get(draw, False) for draw in swaps)
            rates = rate(noise, len(swaps)), rate(sum(swaps.values()), len(swaps))
            if len(swaps) > 1:
                self._rates[step] = rates
            if step.name not in suspects or self._comparator.is_declared_unsafe(step):
                continue
            if (found := culprit(*rates)) is Culprit.SWAP:
                self._comparator.blamed.add(step)
            elif found is Culprit.UNCLEAR:
                self._unclear.add(step)
                self.doubts.append(noise_unclear(step.name, *rates))


def _role(judgement: Judgement) -> tuple[object, ...]:
    kills = judgement.result.kills
    if not kills:
        return ("hot",)
    if judgement.is_suspect or judgement.result.grade is Grade.RESTART:
        return ("diverged",)
    return kills if len(kills) == 1 and kills[0].startswith("applied:") else ("plain",)
