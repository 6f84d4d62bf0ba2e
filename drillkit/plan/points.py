"""The points that baselines show, and how telling each is."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from drillkit.common.clocks import Clock
from drillkit.records.attempts import FILE
from drillkit.records.history import History
from drillkit.records.paths import on_path
from drillkit.records.points import OUTSIDE, Point, PointKind, Trait

_NEXT_TO_AN_EFFECT = {
    PointKind.APPLIED: 16,
    PointKind.EMPTIED: 8,
    PointKind.RETURNED: 8,
    PointKind.WRITTEN: 8,
    PointKind.RECEIVED: 4,
    PointKind.STEP: 4,
    PointKind.BEFORE: 4,
}


@dataclass(frozen=True)
class Candidate:
    point: Point
    weight: int
    in_every_baseline: bool
    path: str = ""
    is_in_a_child: bool = False
    traits: frozenset[Trait] = frozenset()
    stands_for: tuple[Point, ...] = ()
    """The others at which a kill leaves the same crash state."""
    is_steady: bool = False
    """Its crash state could be read, and is no matter of chance."""

    @property
    def name(self) -> str:
        return on_path(self.point.name, self.path)


def find_points(baselines: Sequence[History], path: str = "") -> list[Candidate]:
    """Every point with its variants, in an order that races between branches do not change."""
    seen = Counter(place for each in baselines for place in set(each.last.points))
    tasks = [task for each in baselines for task in each.last.tasks]
    ahead_of_saves = {task.name for task in tasks if task.ahead_of_saves}
    writes = [write for each in baselines for write in (*each.effects, *each.commits)]
    with_effects = {write.task for write in writes}
    at_the_wire = {x.task for x in map(Point.parse, seen) if x.kind is PointKind.APPLIED}
    with_files = {x.task for x in writes if x.method == FILE} | (with_effects - at_the_wire)
    steps = {task.name: tuple(step for _, step in task.position) for task in tasks}
    in_children = {place for each in baselines for place in each.last.in_children}
    traits = {pair for each in baselines for pair in each.last.traits}
    counts_seconds = _counts_whole_seconds(baselines[0])

    def in_running_order(point: Point) -> tuple[object, ...]:
        stage = {PointKind.START: 0, PointKind.FINISHED: 2, PointKind.EXIT: 4}.get(point.kind, 1)
        if point.is_outside:
            stage = 3
        kind = list(PointKind).index(point.kind)
        return stage, steps.get(point.task, ()), point.task, kind, point.request

    return [
        Candidate(
            variant,
            _NEXT_TO_AN_EFFECT.get(point.kind, 1) if point.task in with_effects else 1,
            seen[point.place] == len(baselines),
            path,
            point.place in in_children,
            frozenset(each for each in Trait if (point.place, each) in traits),
        )
        for point in sorted(map(Point.parse, seen), key=in_running_order)
        for variant in _variants(point, point.task in ahead_of_saves, with_files, counts_seconds)
    ]


def _counts_whole_seconds(baseline: History) -> bool:
    """Two such readings of the clock that should be one stay equal after any quick resume."""
    text = json.dumps([[x.path, x.content] for x in baseline.effects] + [baseline.states])
    clock = Clock(baseline.last.started, baseline.last.ended)
    return sum(each.tick == 1 for each in clock.take_readings(text, {})[1]) > 1


def _variants(
    point: Point, ahead_of_saves: bool, with_files: set[str], counts_seconds: bool
) -> Iterator[Point]:
    # A file or SQLite row has no point at the wire, so the first point after its writer stands in.
    follows_effect = (
        point.kind is PointKind.APPLIED
        or (point.kind is PointKind.RETURNED and point.task in with_files)
        or (point.kind is PointKind.EXIT and OUTSIDE in with_files)
    )
    yield point
    if follows_effect or (counts_seconds and point.kind is PointKind.SAVED):
        yield replace(point, late=True)
    if ahead_of_saves and point.kind in (PointKind.APPLIED, PointKind.RETURNED):
        # The unsaved work may be what read the clock.
        yield replace(point, unsaved=True, late=follows_effect)
