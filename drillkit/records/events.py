"""What a drill tells whoever listens while it runs."""

from collections.abc import Callable
from dataclasses import dataclass

from drillkit.records.results import TrialResult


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


Event = DrillStarted | PhaseStarted | RunFinished | LifeStarted | LifePrinted
Listener = Callable[[Event], None]
