"""What a drill tells whoever listens while it runs."""

from collections.abc import Callable
from dataclasses import dataclass

from drillkit.records.results import Finding, TrialResult


@dataclass(frozen=True)
class Preparing:
    """Something that takes a while, before the drill can start."""

    words: str


@dataclass(frozen=True)
class DrillStarted:
    scenario: str
    command: str
    seed: int
    runtime: str
    """Which runtime, and why."""


@dataclass(frozen=True)
class PhaseStarted:
    title: str
    runs: int


@dataclass(frozen=True)
class RunFinished:
    result: TrialResult | None = None
    """None for a run with no kill."""


@dataclass(frozen=True)
class FindingConfirmed:
    finding: Finding
    """As far as the trials so far show it. The results have it under the same id."""


@dataclass(frozen=True)
class FindingWithdrawn:
    """Later runs with no kill have shown the same."""

    finding: Finding


@dataclass(frozen=True)
class LifeStarted:
    """This and `LifePrinted` come only from a replay that shows its output."""

    trial: str
    life: int
    """From 1."""


@dataclass(frozen=True)
class LifePrinted:
    trial: str
    life: int
    stream: str
    """stdout or stderr."""
    line: str


Event = (
    Preparing
    | DrillStarted
    | PhaseStarted
    | RunFinished
    | FindingConfirmed
    | FindingWithdrawn
    | LifeStarted
    | LifePrinted
)
Listener = Callable[[Event], None]
