"""What a drill has to show when it is stopped half way."""

from drillkit.records.progress import INTERRUPTED
from drillkit.records.results import Results
from drillkit.records.verdicts import Doubt, Verdict
from drillkit.records.wording import count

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


def as_partial(results: Results) -> Results:
    so_far = f", with {count(len(results.findings), 'finding')} so far" * bool(results.findings)
    tried = count(len(results.trials), "trial")
    return results.model_copy(
        update={
            "verdict": Verdict.INCONCLUSIVE,
            "reason": f"The drill was interrupted after {tried}{so_far}.",
            "doubts": (_STOPPED, *(x for x in results.doubts if x != _STOPPED)),
        }
    )
