"""What drills and audits share: a verdict, and the doubts that hold one back."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from drillkit.records.base import Record


class Verdict(StrEnum):
    PASS = "pass"
    INCONCLUSIVE = "inconclusive"
    FAIL = "fail"

    @property
    def exit_status(self) -> int:
        return {Verdict.PASS: 0, Verdict.FAIL: 1, Verdict.INCONCLUSIVE: 3}[self]

    @staticmethod
    def worst(verdicts: Iterable["Verdict"]) -> "Verdict":
        return max(verdicts, key=list(Verdict).index, default=Verdict.PASS)


class Doubt(Record):
    """A reason why the drill cannot say "pass"."""

    code: str
    message: str
    detail: str = ""
    """Verbatim text, such as the target's last lines of error output."""
    stopped_the_drill: bool = False


UNDECIDED: dict[str, Any] = {"verdict": Verdict.INCONCLUSIVE, "reason": ""}
"""What results and audits are made with, until `drill/verdict.py` has seen them."""
