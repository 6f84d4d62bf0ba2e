"""Ctrl-C during a drill. asyncio turns it into the cancellation of the drill's task."""

import contextlib
import signal
import threading
from collections.abc import Iterator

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
            "doubts": (_STOPPED, *results.doubts),
        }
    )


@contextlib.contextmanager
def stopping_at_once() -> Iterator[None]:
    """For long work that awaits nothing, and so could not be cancelled."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
