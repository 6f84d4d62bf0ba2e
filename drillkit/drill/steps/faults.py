"""The trials of a scenario's faults: which to run, and what they leave untested."""

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from drillkit.drill.judging.trials import Planned, Trials
from drillkit.drill.session import Session
from drillkit.judge.doubts import fault_untested
from drillkit.judge.explain.notes import fault_left_out
from drillkit.plan import faults as plan
from drillkit.plan.points import Candidate
from drillkit.plan.priorities import Priorities
from drillkit.plan.trials import choose
from drillkit.records.history import History
from drillkit.records.paths import on_path
from drillkit.records.points import Point
from drillkit.records.results import TrialResult
from drillkit.records.verdicts import Doubt
from drillkit.scenario.keys.faults import FAULTS


class FaultTrials:
    def __init__(self, session: Session, trials: Trials, baselines: Sequence[History]) -> None:
        self._session, self._trials, self._baselines = session, trials, baselines
        self.notes: list[str] = []
        self.chosen: dict[str, list[Candidate]] = {}

    @functools.cached_property
    def _seconds(self) -> dict[str, float]:
        return plan.durations(self._baselines)

    async def replay(self, point: Point) -> None:
        await self._trials.run("Replay", [self._planned(point, not point.is_timed)])

    async def run(
        self,
        points: Sequence[Candidate],
        priorities: Priorities,
        share: float,
        shared: Mapping[str, TrialResult],
    ) -> None:
        """`share` is this path's, of the trials that a fault may have. The `shared` points have
        had no plain kill of their own."""
        faults, trials = sorted(self._session.project.scenario.faults), self._trials
        chosen = self.chosen = {
            fault: self._choose(fault, points, priorities, share) for fault in faults
        }
        # In turns, so that a budget leaves each fault its share.
        in_turns = [x for turn in itertools.zip_longest(*chosen.values()) for x in turn if x]
        harmless = {name for name, trial in shared.items() if trial.verdict == "pass"}
        anchored = [each for each in in_turns if not each.point.is_timed]
        damaged = await self._try_plain_kills(anchored, harmless)
        left_out = Counter(x.point.fault for x in in_turns if x.point.place in damaged)
        self.notes += [fault_left_out(x, left_out[x]) for x in faults if left_out[x]]
        wanted = (each for each in in_turns if each.point.place not in damaged)
        await trials.run("Faults", [self._planned(x.point, x.in_every_baseline) for x in wanted])

    @staticmethod
    def doubts(on_each_path: Sequence["FaultTrials"]) -> list[Doubt]:
        rounds = [each._trials for each in on_each_path]
        landed = {x.result.fault for y in rounds for x in y.judgements if x.result.kills_landed}
        chosen: defaultdict[str, list[Candidate]] = defaultdict(list)
        for fault, points in (item for each in on_each_path for item in each.chosen.items()):
            chosen[fault] += points
        # Damage may have kept a fault from its points, but does not excuse one that has none.
        has_failed = any(each.review.has_failed for each in rounds)
        untested = [x for x in chosen if x not in landed and not (has_failed and chosen[x])]
        return [fault_untested(x, chosen[x], FAULTS[x].needs_in_words) for x in untested]

    def _choose(
        self, name: str, points: Sequence[Candidate], priorities: Priorities, share: float
    ) -> list[Candidate]:
        options, fault = self._session.options, FAULTS[name]
        most = fault.most_trials(self._session.project.scenario.faults[name]) or options.kills
        candidates = plan.at_points(
            name, fault, [*points, *plan.moments(self._seconds, self._session.path.name)]
        )
        limit = math.ceil(min(most, options.kills) * share)
        return choose(candidates, limit, options.seed, options.last_tried, priorities)

    async def _try_plain_kills(self, chosen: Sequence[Candidate], harmless: set[str]) -> set[str]:
        """Returns the places where one does damage. A fault there would only show that again."""
        trials = self._trials
        known = {*(each.result.title for each in trials.judgements), *trials.left_out, *harmless}
        controls = {x.point.anchor: x.in_every_baseline for x in chosen}
        path = self._session.path.name
        missing = [
            self._planned(*x) for x in controls.items() if on_path(x[0].name, path) not in known
        ]
        await trials.run("Plain kills at the faults' points", missing)
        failed = (each.result.kills for each in trials.judgements if each.damage)
        return {Point.parse(kills[0]).place for kills in failed if len(kills) == 1}

    def _planned(self, point: Point, always_reached: bool) -> Planned:
        after = plan.kill_after(point, self._seconds)
        return Planned(self._session.new_trial((point,), kill_after=after), always_reached)
