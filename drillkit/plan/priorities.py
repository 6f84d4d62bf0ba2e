"""The points that a sample takes first."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from drillkit.plan.points import Candidate
from drillkit.plan.risks import Aftermath, Risk
from drillkit.records.history import History, TaskRun
from drillkit.records.points import Point, PointKind

_CALL_IS_STORED = (PointKind.WRITTEN, PointKind.JOINED, PointKind.SAVED)
_IN_A_TOOLS_TASK = (
    PointKind.BEFORE,
    PointKind.STEP,
    PointKind.RECEIVED,
    PointKind.APPLIED,
    PointKind.RETURNED,
    PointKind.WAITING,
)
_AT_A_WRITE = (PointKind.RECEIVED, PointKind.APPLIED)
LAST_RISKY_RANK = 2 + Risk.UNSTEADY
"""Up to this rank, a point has failed before, or follows an effect that may not bear a repeat."""


@dataclass(frozen=True)
class Priorities:
    witnesses: Collection[str] = ()
    """For each earlier finding, the point that showed it best."""
    failed: Collection[str] = ()
    """The points that have failed in any earlier drill."""
    within_tool_calls: Collection[str] = ()
    aftermaths: Mapping[str, Mapping[str, Aftermath]] = field(default_factory=dict)
    """By path, and then by place."""

    def ranks(self, candidates: Sequence[Candidate]) -> dict[Candidate, int]:
        """The lowest goes first, and a point like any other has none. In the order given."""
        risks = self._one_for_each_effect(candidates)
        # A kill before an effect may lose it, as one after may repeat it.
        arrivals = {
            (x.path, Point(PointKind.RECEIVED, x.point.task, x.point.request)) for x in risks
        }
        ranks = {}
        for each in candidates:
            points = (each.point, *each.stands_for)
            reasons = (
                each.point.name in self.witnesses,
                each.point.name in self.failed,
                *(risks.get(each) is risk for risk in Risk),
                any(x.place in self.within_tool_calls for x in points),
                any((each.path, x) in arrivals for x in points),
            )
            if any(reasons):
                ranks[each] = reasons.index(True)
        return ranks

    def _one_for_each_effect(self, candidates: Sequence[Candidate]) -> dict[Candidate, Risk]:
        """The point after it that is likeliest to fail, and of several such the first."""
        best: dict[tuple[str, ...], tuple[tuple[int, ...], Candidate, Risk]] = {}
        for each in (x for x in candidates if not x.point.fault):
            known = self.aftermaths.get(each.path, {})
            for point in (each.point, *each.stands_for):
                if point.place in known:
                    effect, risk = known[point.place]
                    # Any repeat shows an effect with no protection. A key must be made to change.
                    strain = point.late + point.unsaved
                    strain = strain if risk is Risk.UNPROTECTED else -strain
                    merit = risk, not each.in_every_baseline, strain
                    if effect not in best or merit < best[effect][0]:
                        best[effect] = merit, each, risk
        # One point may follow several effects, and then has the highest of their risks.
        return {x: risk for _, x, risk in sorted(best.values(), key=lambda x: x[2], reverse=True)}


def within_tool_calls(baselines: Sequence[History]) -> set[str]:
    """The places at which a tool has been called for, and its result is not yet stored."""
    return {point.place for each in baselines for point in _within_tool_calls(each)}


def _within_tool_calls(baseline: History) -> Iterator[Point]:
    life = baseline.last
    answers: dict[str, list[bool]] = {}  # whether each of a task's calls a tool, last first
    for call in reversed(baseline.answers):
        answers.setdefault(call.task, []).append(bool(call.tool_calls))
    runners = {call.task for call in life.tools}
    left_open = {task for task, calls in answers.items() if calls[0]} - runners
    # Tools that are not LangChain's go unseen, and are taken to run in the next step.
    runners = runners or _next_after(left_open, life.tasks)
    is_called: dict[str, bool] = {}
    for point in map(Point.parse, life.points):
        task, kind = point.task, point.kind
        if kind is PointKind.ASKED and point.request.startswith("chat") and answers.get(task):
            is_called[task] = answers[task].pop()
        elif kind in _AT_A_WRITE and is_called.get(task):
            yield point
        elif kind in _IN_A_TOOLS_TASK and task in runners:
            yield from [point] * (kind is not PointKind.BEFORE or task not in answers)
        elif kind in _CALL_IS_STORED and task in left_open:
            yield point


def _next_after(askers: Collection[str], tasks: Sequence[TaskRun]) -> set[str]:
    ends = (task.position[-1] for task in tasks if task.name in askers)
    following = {(graph, step + 1) for graph, step in ends}
    return {task.name for task in tasks if task.position[-1] in following}
