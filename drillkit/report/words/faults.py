"""The words for a fault that stored results name."""

from drillkit.records.faults import Manner
from drillkit.records.points import Point
from drillkit.records.results import Evidence
from drillkit.scenario.keys.faults import FAULTS


def manner_of(fault: str) -> Manner:
    """Results also open where the fault's package is not installed."""
    return FAULTS[fault].manner if fault in FAULTS else Manner()


def window(point_name: str) -> str:
    point = Point.parse(point_name)
    return (manner_of(point.fault).story if point.fault else "{}").replace("{}", point.window())


def life_title(evidence: Evidence, life: int) -> str:
    """Lives count from 1."""
    if fault := evidence.kills and Point.parse(evidence.kills[0]).fault:
        titles = manner_of(fault).lives
        return titles[min(life, len(titles)) - 1]
    if evidence.lives[life - 1].was_killed:
        return "Killed life" if life == 1 else "Resumed, and killed again"
    return "Resumed life" if life > 1 else "The one life"
