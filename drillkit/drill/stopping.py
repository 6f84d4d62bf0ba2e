"""What a drill has to show when it is stopped half way."""

from pathlib import Path

from drillkit.drill import verdict
from drillkit.records.progress import INTERRUPTED
from drillkit.records.results import Results
from drillkit.records.verdicts import Doubt

UNCHECKED_DAMAGE = Doubt(
    code="unchecked-damage",
    message="The inconclusive trials showed damage, which controls had yet to confirm.",
)
_STOPPED = Doubt(code=INTERRUPTED, message="The drill was stopped before it had finished.")


class Interrupted(KeyboardInterrupt):
    """The drill has cleared up, and has stored what it had found so far."""

    def __init__(self, results: Results) -> None:
        super().__init__()
        self.results = results


class AuditInterrupted(KeyboardInterrupt):
    """The audit has cleared up, and its runs so far are in `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder


def as_partial(results: Results) -> Results:
    doubts = (_STOPPED, *(each for each in results.doubts if each != _STOPPED))
    return verdict.of_drill(results.model_copy(update={"doubts": doubts}))
