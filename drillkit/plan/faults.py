"""The points at which each fault can strike."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from drillkit.plan.points import Candidate
from drillkit.records.faults import Fault
from drillkit.records.history import COMMIT, TOOL, History
from drillkit.records.points import OUTSIDE, OWN_NAME, Point, PointKind, node_of

_IN_A_TASK = {PointKind.BEFORE, PointKind.ASKED, PointKind.APPLIED, PointKind.RETURNED}
_KINDS = {
    Fault.SIGTERM: set(PointKind) - {PointKind.EXIT},
    Fault.ZOMBIE: _IN_A_TASK | {PointKind.RECEIVED, PointKind.WAITING},
    Fault.TWINS: {PointKind.START, PointKind.BEFORE, PointKind.RECEIVED, PointKind.WAITING},
    Fault.RANDOM: {PointKind.INSIDE},
    Fault.LOST_REPLY: {PointKind.APPLIED},
    Fault.NEW_HOST: set(PointKind),
    Fault.POSTGRES_RESTART: _IN_A_TASK,
}


def can_strike(fault: Fault, point: Point) -> bool:
    service = point.request.partition(":")[0]
    if point.unsaved or point.late or point.kind not in _KINDS[fault]:
        return False
    # The reply of a server is in its client's hands, and that of a tool on no connection.
    if service == OWN_NAME:
        return fault is Fault.NEW_HOST
    return not (service == TOOL and fault is Fault.LOST_REPLY)


def is_a_commit(point: Point) -> bool:
    return f":{COMMIT}:" in point.request


def at_points(fault: Fault, points: Sequence[Candidate]) -> list[Candidate]:
    return [
        replace(each, point=replace(each.point, fault=fault))
        for each in points
        if can_strike(fault, each.point)
    ]


def durations(baselines: Sequence[History]) -> dict[str, float]:
    """The usual seconds of each task; where none is seen, of the whole life."""
    seen = defaultdict(list)
    for task in (task for each in baselines for task in each.last.tasks):
        if task.ended and node_of(task.name) != "__start__":
            seen[task.name].append(task.ended - task.started)
    if not seen:
        seen[OUTSIDE] = [each.last.seconds for each in baselines]
    return {task: statistics.median(times) for task, times in sorted(seen.items())}


def moments(seconds: Mapping[str, float]) -> list[Candidate]:
    """Half of the weight goes by time, and half evenly, so that a short task gets kills too."""
    mean = statistics.mean(seconds.values()) or 1
    return [
        Candidate(Point.parse(f"inside:{task}:{share}%"), 1 + round(length / mean), False)
        for task, length in seconds.items()
        for share in range(1, 100)
    ]


def kill_after(point: Point, seconds: Mapping[str, float]) -> float:
    if point.kind is not PointKind.INSIDE:
        return 0
    return seconds.get(point.task, 0) * int(point.request.removesuffix("%")) / 100
