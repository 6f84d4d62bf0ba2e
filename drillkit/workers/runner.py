"""What a drill needs of the place where its trials run."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from drillkit.records.history import History, Trial
from drillkit.workers.forking import Forking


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
    forking: Forking

    @property
    def capacity(self) -> int:
        """How many trials to hand it at a time."""

    @property
    def spending(self) -> Spending: ...

    async def run(self, trial: Trial, limit_seconds: float, cold: bool) -> History:
        """`cold` is for a run that must not be forked, even where others are."""
