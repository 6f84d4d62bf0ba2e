"""What the history database knows of a scenario's drills and findings."""

from datetime import datetime
from enum import StrEnum

from drillkit.records.base import Record
from drillkit.records.verdicts import Verdict

CHANGES = "+changes"
"""Follows a commit whose files had been edited."""


class Standing(StrEnum):
    NEW = "new"
    RECURRING = "recurring"
    FLAKY = "flaky"
    FIXED = "fixed"


class PastDrill(Record):
    scenario: str
    started: datetime
    seconds: float
    verdict: Verdict
    commit: str
    seed: int
    trials: int
    findings: int
    coverage: float
    median_recovery_seconds: float | None
    slowest_recovery_seconds: float | None
    repeated_tokens: int
    folder: str


class PastFinding(Record):
    scenario: str
    id: str
    standing: Standing
    title: str
    what: str
    first_seen: datetime
    last_seen: datetime
    times_seen: int
    times_tested: int
    folder: str
    """Of the last drill that showed it."""


class Past(Record):
    drills: tuple[PastDrill, ...]
    """The latest, oldest first."""
    findings: tuple[PastFinding, ...]
