"""What the engine tells whoever listens while a drill runs."""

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


Event = DrillStarted | PhaseStarted | RunFinished
Listener = Callable[[Event], None]
