"""One file for each fault. It declares `FAULT = Fault(...)`, and its name is the fault's.

This module has all that such a file imports, be it here or in another package.
"""

from drillkit.records.advice import Advice
from drillkit.records.attempts import COMMIT, TOOL
from drillkit.records.faults import Manner
from drillkit.records.history import Ending
from drillkit.records.points import OUTSIDE, OWN_NAME, Point, PointKind, Trait
from drillkit.scenario.keys.faults import Fault
from drillkit.scenario.schema import Scenario
from drillkit.scenario.section import Section
from drillkit.scenario.values import Duration, Many, RelativePath
from drillkit.services.passing import LateWrite
from drillkit.trial.aim import Aim
from drillkit.trial.endings import LifeMonitor
from drillkit.trial.trial_run import TrialRun

__all__ = [
    "COMMIT", "IN_A_TASK", "ONE_LIFE_WINS", "OUTSIDE", "TOOL", "Advice", "Aim", "Duration",
    "Ending", "Fault", "LateWrite", "LifeMonitor", "Manner", "Many", "Point", "PointKind",
    "RelativePath", "Scenario", "Section", "Trait", "TrialRun", "is_at",
]  # fmt: skip

IN_A_TASK = (PointKind.BEFORE, PointKind.ASKED, PointKind.APPLIED, PointKind.RETURNED)
ONE_LIFE_WINS = (
    "Let the service decide which life wins: send an idempotency key that names the job, or make "
    "the write conditional on a version or a fencing token."
)


def is_at(point: Point, *kinds: PointKind) -> bool:
    """Never at the reply of a server target, which is in its client's hands by then."""
    return point.kind in kinds and point.service != OWN_NAME
