"""What a gate concluded. `Gate` is the content of gate.json."""

from datetime import date, datetime
from typing import Literal

from drillkit.records.base import Conclusion, Record
from drillkit.records.past import Standing
from drillkit.records.source import Stack

Status = Literal["fail", "error", "inconclusive", "pass"]
"""Worst first. An error is a scenario that could not be drilled."""

_EXIT_STATUS = {"pass": 0, "fail": 1, "error": 2, "inconclusive": 3}


class Concern(Record):
    """A finding, a forbidden remark, or a breach of the policy."""

    id: str
    source: Literal["finding", "remark", "policy"]
    title: str
    what: str
    fix: str
    replay: str = ""
    code: Stack = ()
    """A finding's `source`, with paths from the repository's root."""
    declaration: str = ""
    excuse: Literal["waived", "known"] | None = None
    """Why it does not fail the gate."""
    standing: Standing | None = None


class Entry(Record):
    """One scenario's part."""

    scenario: str
    file: str
    path: str = ""
    """That file, from the repository's root."""
    status: Status
    reason: str
    folder: str | None = None
    """Of its results, within the gate's. None after an error, or if it was not reached."""
    seconds: float = 0
    trials: int = 0
    coverage: float = 0
    covers: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """What the verdict covers, as on a drill's closing screen."""
    concerns: tuple[Concern, ...] = ()
    doubts: tuple[str, ...] = ()
    """A line each, and below it any verbatim text, such as the target's last output."""
    notes: tuple[str, ...] = ()

    @property
    def failing(self) -> list[Concern]:
        return [each for each in self.concerns if not each.excuse]


class WaiverUse(Record):
    id: str
    owner: str
    reason: str
    expires: date
    state: Literal["expired", "unused", "used"]


class Gate(Conclusion):
    format: Literal[1] = 1
    status: Status
    reason: str
    seed: int
    commit: str = ""
    started: datetime
    seconds: float
    entries: tuple[Entry, ...] = ()
    """Worst first."""
    waivers: tuple[WaiverUse, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def verdict(self) -> Status:
        return self.status

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUS[self.status]
