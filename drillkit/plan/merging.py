"""Which points share a trial, since a kill at either was shown to leave the same crash state."""

import itertools
import random
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from drillkit.plan.points import Candidate
from drillkit.plan.trials import seeds_for
from drillkit.records.history import History, TaskRun
from drillkit.records.points import Point, PointKind
from drillkit.scenario.keys.services import KINDS
from drillkit.scenario.schema import Scenario

_AFTER_A_WHOLE_STEP = (PointKind.JOINED, PointKind.SAVED)
_BEFORE_ITS_CHECKPOINT = (PointKind.WRITTEN, PointKind.JOINED)
_PAST_A_TASK = (
    PointKind.SAVED,
    PointKind.BEFORE,
    PointKind.WAITING,
    PointKind.FINISHED,
    PointKind.EXIT,
)
_ANY_SEEDS = (0, 1, 2)
_FEWEST_FOR_COPIES, _FIRST_ARE_REAL, _REAL_SHARE = 100, 10, 0.1


def can_be_merged(scenario: Scenario) -> bool:
    return (
        scenario.target.has_probe
        and not scenario.target.is_a_system  # Its other processes do not hold still.
        and not scenario.swap  # Each kill is the control of a swap at the same point.
        and all(KINDS[each.kind].shows_every_change for each in scenario.services.values())
    )


def merge(
    points: Sequence[Candidate], readings: Sequence[History], apart: Container[str] = ()
) -> list[Candidate]:
    """The points to kill at, in the order given. `apart` names those that must be among them."""
    known = {each.point: each for each in points}
    shares: dict[Point, list[Candidate]] = {}
    for reading in readings:
        for before, alike in _alike(reading, known):
            can_share = [x for x in alike if x.in_every_baseline and x.point.name not in apart]
            shares |= _shares(can_share, _seeds_tried_nearby(can_share, before, known))
    covered = {each.point for share in shares.values() for each in share}
    return [
        _standing_for(each, shares[each.point]) if each.point in shares else each
        for each in points
        if each.point not in covered
    ]


def for_copies(in_order: Sequence[Candidate], scenario: Scenario, seed: int) -> set[Point]:
    """Those that may resume from a copy of their crash state. The others are their check."""
    steady = [each.point for each in in_order if each.is_steady]
    uncopied = [x for x in scenario.services.values() if not KINDS[x.kind].can_be_copied(x)]
    has_more_state = uncopied or scenario.target.servers or scenario.target.volumes
    if has_more_state or len(steady) < _FEWEST_FOR_COPIES:
        return set()
    others = steady[_FIRST_ARE_REAL:]
    real = random.Random(f"real kills {seed}").sample(others, round(_REAL_SHARE * len(others)))
    return set(others).difference(real)


def _alike(
    reading: History, known: dict[Point, Candidate]
) -> Iterator[tuple[Point | None, list[Candidate]]]:
    """The points of each crash state in running order, after the point that came before them."""
    racing, unsaved = _racing(reading.last.tasks), reading.trial.reads_crash_states == "unsaved"
    passed = list(map(Point.parse, reading.last.points))
    states = dict(zip(passed, reading.crash_states, strict=False))

    def state_at(point: Point) -> int | None:
        caller = point.task.rpartition("/")[0]
        task = caller if point.kind in _AFTER_A_WHOLE_STEP else point.task
        return None if task in racing else states.get(point)

    before = None
    for state, in_a_row in itertools.groupby(passed, state_at):
        places = list(in_a_row)
        for late in (False, True) if state else ():
            variants = (replace(each, unsaved=unsaved, late=late) for each in places)
            yield before, [known[each] for each in variants if each in known]
        before = places[-1]


def _racing(tasks: Sequence[TaskRun]) -> set[str]:
    """How far their siblings have come is a matter of chance, whatever one run shows."""
    shared = {x for x, count in Counter(each.position for each in tasks).items() if count > 1}
    return {
        task.name
        for task in tasks
        if any(task.position[: depth + 1] in shared for depth in range(len(task.position)))
    }


def _seeds_tried_nearby(
    alike: Sequence[Candidate], before: Point | None, known: Container[Point]
) -> set[int]:
    """Those on which a point of another kind has the same work left to resume."""
    first = alike[0].point if alike else None
    if first and first.kind is PointKind.APPLIED and not first.late:
        twin: Point | None = replace(first, late=True)
    elif first and first.kind is PointKind.SAVED and not first.late:
        twin = before if before and before.kind in _BEFORE_ITS_CHECKPOINT else None
    else:
        twin = None
    return {_seed_of(twin)} if twin and twin in known else set()


def _shares(alike: Sequence[Candidate], tried_seeds: set[int]) -> dict[Point, list[Candidate]]:
    """By the point to kill at, the others that it stands for."""
    if not alike:
        return {}
    points = [each.point for each in alike]
    kills = points[:1] if points[0].kind is PointKind.APPLIED else []
    # The last has lost the most work, which shows a restart and its cost.
    if not kills or any(each.kind in _PAST_A_TASK for each in points):
        kills.append(points[-1])
    # What a resume does may depend on its hash seed, so merging drops none.
    for point in reversed(points):
        if _seed_of(point) not in {*tried_seeds, *map(_seed_of, kills)}:
            kills.append(point)
    shares: dict[Point, list[Candidate]] = {each: [] for each in kills}
    for each in (x for x in alike if x.point not in kills):
        shares[max(kills, key=lambda x: _seed_of(x) == _seed_of(each.point))].append(each)
    return shares


def _seed_of(point: Point) -> int:
    return seeds_for((point,), _ANY_SEEDS)[-1]


def _standing_for(own: Candidate, others: Sequence[Candidate]) -> Candidate:
    weight = max(each.weight for each in (own, *others))
    stands_for = tuple(each.point for each in others)
    return replace(own, weight=weight, stands_for=stands_for, is_steady=True)
