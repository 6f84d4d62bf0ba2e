"""The points at which each fault can strike."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from drillkit.plan.points import Candidate
from drillkit.records.history import History
from drillkit.records.points import CLIENT, OUTSIDE, Point, node_of
from drillkit.scenario.keys.faults import Fault


def can_strike(fault: Fault, point: Point) -> bool:
    """A fault takes the place of a point's other variants."""
    return not (point.unsaved or point.late) and fault.strikes_at(point)


def at_points(name: str, fault: Fault, points: Sequence[Candidate]) -> list[Candidate]:
    return [
        replace(each, point=replace(each.point, fault=name))
        for each in points
        if each.point.fault in (None, name) and can_strike(fault, each.point)
        if each.is_in_a_child or not fault.strikes_a_child
        if fault.needs_trait in (None, *each.traits)
    ]


def durations(baselines: Sequence[History]) -> dict[str, float]:
    """The usual seconds of each task; where none is seen, of the whole life, for each process."""
    seen = defaultdict(list)
    for task in (task for each in baselines for task in each.last.tasks):
        if task.ended and node_of(task.name) != "__start__":
            seen[task.name].append(task.ended - task.started)
    if not seen:
        processes = [x for x in baselines[0].last.processes if x and x != CLIENT]
        for outside in [f"{each}/{OUTSIDE}" for each in processes] or [OUTSIDE]:
            seen[outside] = [each.last.seconds for each in baselines]
    return {task: statistics.median(times) for task, times in sorted(seen.items())}


def moments(seconds: Mapping[str, float], path: str = "") -> list[Candidate]:
    """Half of the weight goes by time, and half evenly, so that a short task gets kills too."""
    mean = statistics.mean(seconds.values()) or 1
    return [
        Candidate(Point.parse(f"inside:{task}:{share}%"), 1 + round(length / mean), False, path)
        for task, length in seconds.items()
        for share in range(1, 100)
    ]


def kill_after(point: Point, seconds: Mapping[str, float]) -> float:
    if not point.is_timed:
        return 0
    return seconds.get(point.task, 0) * int(point.request.removesuffix("%")) / 100
