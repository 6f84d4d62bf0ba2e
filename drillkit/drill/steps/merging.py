"""Watches a run of a path, to learn which of its points can share a trial."""

import time
from collections.abc import Container, Sequence
from typing import Literal

from drillkit.drill.paths import DrilledPath
from drillkit.drill.session import Session, part_way_to
from drillkit.judge.baseline import health
from drillkit.plan.merging import can_be_merged, merge
from drillkit.plan.points import Candidate
from drillkit.records.history import History, Trial

# Below these, watching costs about as much as it saves.
_FEWEST_KILLS, _FEWEST_POINTS, _MOST_POINTS_A_KILL = 10, 4, 20
_SHARE_OF_A_BUDGET = 1 / 5


async def points_to_kill_at(
    paths: Sequence[DrilledPath], apart: Container[str], deadline: float
) -> list[Candidate]:
    """`apart` names the points that keep a trial of their own."""
    session, points = paths[0].session, sum(len(each.points) for each in paths)
    is_wanted = _is_worth_watching(session, points) and can_be_merged(session.project.scenario)
    until, distinct = part_way_to(deadline, _SHARE_OF_A_BUDGET), []
    for path in paths:
        is_watched = is_wanted and time.monotonic() < until
        distinct += merge(path.points, await _readings(path) if is_watched else [], apart)
    return distinct


async def _readings(path: DrilledPath) -> list[History]:
    session, scenario = path.session, path.session.project.scenario
    unsaved = sum(each.point.unsaved for each in path.points)
    counts: dict[Literal["saved", "unsaved"], int]
    counts = {"saved": len(path.points) - unsaved, "unsaved": unsaved}
    trials = [
        Trial(
            name=f"control-0-crash-states-{saves}{session.suffix}",
            hash_seeds=session.seeds[:1],
            reads_crash_states=saves,
        )
        for saves, count in counts.items()
        if count >= _FEWEST_POINTS
    ]
    readings: list[History] = []
    await session.run_unjudged("Reading crash states", trials, readings.append)
    return [each for each in readings if not health.baseline_failure(each, scenario)]


def _is_worth_watching(session: Session, points: int) -> bool:
    options = session.options
    is_sparse = options.kills < _FEWEST_KILLS or points > _MOST_POINTS_A_KILL * options.kills
    return options.merges and not (options.is_replay or is_sparse)
