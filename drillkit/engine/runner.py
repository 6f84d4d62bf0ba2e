"""What a drill needs of the place where its trials run."""

from typing import Protocol

from drillkit.records.history import History, Trial


class Runner(Protocol):
    runtime: str
    reason: str
    """Why this runtime."""
    capacity: int
    """How many trials to hand it at a time."""
    cold_because: str | None
    """Set once it has found that lives cannot be forked."""

    async def run(self, trial: Trial, limit_seconds: float, cold: bool) -> History: ...
