"""What a drill needs of the place where its trials run."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from drillkit.records.history import History, Trial


class Spending(NamedTuple):
    upstream_calls: int
    recorded: Mapping[Path, int]
    """How many answers were added to each cassette."""


class Runner(Protocol):
    runtime: str
    reason: str
    """Why this runtime."""
    fingerprint: str
    """Of all that it drills."""
    cold_because: str | None
    """Set once it has found that lives cannot be forked."""

    @property
    def capacity(self) -> int:
        """How many trials to hand it at a time."""

    @property
    def spending(self) -> Spending: ...

    async def run(self, trial: Trial, limit_seconds: float, cold: bool) -> History: ...
