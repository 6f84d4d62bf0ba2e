"""Spreads a sample of kills over a swap's boundaries."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from drillkit.plan.points import Candidate
from drillkit.plan.swaps import Boundaries, Step
from drillkit.records.history import History
from drillkit.records.points import Point, PointKind

_ONCE_STORED = (PointKind.WRITTEN, PointKind.JOINED, PointKind.SAVED)


class Spread:
    def __init__(self, baselines: Mapping[str, History], has_hot_swaps: bool) -> None:
        """There is one baseline for each path. Paths share the boundaries of one name."""
        self._foresights = {path: _Foresight(each) for path, each in baselines.items()}
        steps = (step for each in self._foresights.values() for step in each.steps)
        self._hot = {step.name for step in steps if step.tasks and has_hot_swaps}

    def turns(
        self, in_order: Sequence[Candidate], needed: Collection[Candidate]
    ) -> dict[Candidate, int]:
        """For each, how many trials its boundary has before it. Those `needed` wait for none."""
        trials, turns = Counter(self._hot), {}
        for each in sorted(in_order, key=lambda x: x not in needed):
            step = self._foresights[each.path].step_of(each.point)
            if step and each.in_every_baseline:
                turns[each] = trials[step.name]
                trials[step.name] += 1
            else:  # No boundary can count on it.
                turns[each] = 1
        return turns | dict.fromkeys(needed, 0)


class _Foresight:
    """Where each kill should put the run back to. Only its resume can show that for sure."""

    def __init__(self, baseline: History) -> None:
        self.steps = Boundaries(baseline).steps
        self._saves_each_step = all(run.durability == "sync" for run in baseline.last.runs)
        self._by_place: dict[str, Step] = {}
        own, ahead = {task: step for step in self.steps for task in step.tasks}, self.steps[-1]
        for point in map(Point.parse, reversed(baseline.last.points)):
            if point.task in own and point.kind not in _ONCE_STORED:
                ahead = own[point.task]
            self._by_place[point.place] = ahead

    def step_of(self, point: Point) -> Step | None:
        if point.unsaved and not self._saves_each_step:
            return self.steps[0]
        return self._by_place.get(point.place)
