"""Whether a finding is new, recurring, flaky or fixed."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from drillkit.records.past import CHANGES, Standing
from drillkit.records.paths import apart_from_path, on_path
from drillkit.records.points import OUTSIDE, Point, PointKind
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
    is_gone = point is not None and _is_gone(point, results)
    kinds = {each.kind for each in results.findings}
    return is_gone and results.coverage == 1 and not _could_hide(kinds, title)


def _is_gone(witness: str, results: Results) -> bool:
    """An input that this drill left out may still have it."""
    name, path = apart_from_path(witness)
    point, (input_name, is_explored, _) = Point.parse(name), path.partition("~")
    if input_name not in ("", "path" * bool(is_explored), *(x.input for x in results.paths)):
        return False
    is_always_there = point.kind is PointKind.INSIDE and point.task == OUTSIDE
    return not is_always_there and on_path(point.anchor.name, path) not in results.point_names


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
