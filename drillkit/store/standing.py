"""Whether a finding is new, recurring, flaky or fixed."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from drillkit.records.past import CHANGES, Standing
from drillkit.records.paths import apart_from_path, input_of, on_path
from drillkit.records.points import OUTSIDE, Point, PointKind, node_of, node_path
from drillkit.records.reach import Reach
from drillkit.records.results import Kind, Results

_STEADY = 3  # After so many drills in a row that agree, a finding is no longer flaky.

_ENDINGS = {Kind.RESUME_CRASHED, Kind.RESUME_HUNG}
_JUDGED_LAST = (Kind.REORDERED_EFFECT, Kind.OUTCOME_DIVERGED)


class Sighting(NamedTuple):
    is_seen: bool
    is_flaky: bool = False
    commit: str = ""


def would_have_shown(results: Results, title: str, witness: str, point: str | None) -> bool:
    """A drill that has doubts, or left the finding's trial out, says nothing of it."""
    if results.doubts:
        return False
    if trials := {x.name for x in results.trials if x.title == witness and x.is_settled}:
        kinds = {each.kind for each in results.findings if trials.intersection(each.trials)}
        return not _could_hide(kinds, title)
    is_gone = point is not None and _is_gone(point, witness, results)
    kinds = {each.kind for each in results.findings}
    return is_gone and results.coverage == 1 and not _could_hide(kinds, title)


def _is_gone(point_name: str, witness: str, results: Results) -> bool:
    name, path = apart_from_path(point_name)
    point, unsteered = Point.parse(name), [x.name for x in results.paths if not x.steering]
    if path in (unsteered if results.paths else [""]):  # All of its points are listed.
        is_always_there = point.kind is PointKind.INSIDE and point.task == OUTSIDE
        return not is_always_there and on_path(point.anchor.name, path) not in results.point_names
    # That this drill did not come to the path proves nothing. Others of its input may.
    alike = {x.name for x in results.paths if input_of(path) in ("", x.input)}
    if input_of(path) and not alike:
        return False
    settled = (x for x in results.trials if x.is_settled and x.path in alike)
    is_repeated = _in_any_round(witness) in {_in_any_round(each.title) for each in settled}
    return (is_repeated and bool(point.request)) or _has_lost_its_node(point, results.reach)


def _in_any_round(title: str) -> str:
    return node_path(apart_from_path(title)[0])


def _has_lost_its_node(point: Point, reach: Reach | None) -> bool:
    outermost = point.node and node_of(point.task.partition("/")[0])
    if not (reach and reach.lists_nodes and outermost):
        return False
    return outermost not in ("__start__", *reach.nodes.reached, *reach.nodes.missed)


def _could_hide(kinds: set[Kind], title: str) -> bool:
    """A resume that breaks off does no later damage, and the judge stops at a wrong effect."""
    if title.startswith(_JUDGED_LAST):
        return bool(kinds - {Kind.CHECK_FAILED})
    return bool(kinds & _ENDINGS)


def standing(sightings: Sequence[Sighting]) -> Standing:
    """`sightings` are oldest first."""
    last = sightings[-1]
    streak = list(itertools.takewhile(lambda x: x.is_seen == last.is_seen, reversed(sightings)))
    is_unexplained = len(streak) < _STEADY and _wavers(sightings[-2 * _STEADY :])
    if is_unexplained or last.is_flaky:
        return Standing.FLAKY
    if not last.is_seen:
        return Standing.FIXED
    return Standing.NEW if sum(x.is_seen for x in sightings) == 1 else Standing.RECURRING


def _wavers(sightings: Sequence[Sighting]) -> bool:
    """Only a change of code explains a change of result. With no commit, one repair is believed."""
    turns = [(x, y) for x, y in itertools.pairwise(sightings) if x.is_seen != y.is_seen]
    for old, new in turns:
        are_known = all(x.commit and not x.commit.endswith(CHANGES) for x in (old, new))
        if old.is_flaky or (old.commit == new.commit if are_known else new.is_seen):
            return True
    return False
