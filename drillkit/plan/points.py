"""The points that baselines show, and how telling each is."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from drillkit.records.history import History
from drillkit.records.points import OUTSIDE, Point, PointKind

_NEXT_TO_AN_EFFECT = {
    PointKind.APPLIED: 16,
    PointKind.RETURNED: 8,
    PointKind.WRITTEN: 8,
    PointKind.RECEIVED: 4,
    PointKind.BEFORE: 4,
}


@dataclass(frozen=True)
class Candidate:
    point: Point
    weight: int
    in_every_baseline: bool


def find_points(baselines: Sequence[History]) -> list[Candidate]:
    """Every point with its variants, in an order that races between branches do not change."""
    seen = Counter(place for each in baselines for place in set(each.last.points))
    tasks = [task for each in baselines for task in each.last.tasks]
    ahead_of_saves = {task.name for task in tasks if task.ahead_of_saves}
    with_effects = {effect.task for each in baselines for effect in each.effects}
    steps = {task.name: tuple(step for _, step in task.position) for task in tasks}

    def in_running_order(point: Point) -> tuple[object, ...]:
        stage = {PointKind.START: 0, PointKind.FINISHED: 2, PointKind.EXIT: 4}.get(point.kind, 1)
        if point.task == OUTSIDE:
            stage = 3
        kind = list(PointKind).index(point.kind)
        return stage, steps.get(point.task, ()), point.task, kind, point.request

    return [
        Candidate(
            variant,
            _NEXT_TO_AN_EFFECT.get(point.kind, 1) if point.task in with_effects else 1,
            seen[point.place] == len(baselines),
        )
        for point in sorted(map(Point.parse, seen), key=in_running_order)
        for variant in _variants(point, point.task in ahead_of_saves)
    ]


def _variants(point: Point, ahead_of_saves: bool) -> Iterator[Point]:
    yield point
    if ahead_of_saves and point.kind in (PointKind.APPLIED, PointKind.RETURNED):
        yield replace(point, unsaved=True)
    if point.kind is PointKind.APPLIED:
        yield replace(point, late=True)
