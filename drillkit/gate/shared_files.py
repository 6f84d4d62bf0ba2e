"""A file for CI that several gates, each of one scenario, have to share."""

import fcntl
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, get_args
from xml.etree import ElementTree

from drillkit.records.gate import Entry, Gate, Status
from drillkit.report.junit import junit
from drillkit.report.markdown import summary
from drillkit.report.sarif import sarif

_WORST_FIRST = get_args(Status)
_NOT_OVER = "pytest has stopped, or is still running, with no verdict on this scenario."


def _status_in_junit(text: str) -> Status:
    counts = ElementTree.fromstring(text).attrib
    return "fail" if int(counts["failures"]) else "error" if int(counts["errors"]) else "pass"


def _status_in_sarif(text: str) -> Status:
    (run,) = json.loads(text)["runs"]
    if any(each["level"] == "error" for each in run["results"]):
        return "fail"
    return "pass" if run["invocations"][0]["executionSuccessful"] else "error"


def _status_in_summary(text: str) -> Status:
    word = text[: text.index("\n")].rpartition(" ")[2]
    return "pass" if word == "PASS" else "fail" if word == "FAIL" else "error"


class _Format(NamedTuple):
    render: Callable[[Gate], str]
    status_in: Callable[[str], Status]
    holds_many: bool = False


_FORMATS = {
    "junit": _Format(junit, _status_in_junit),
    "summary": _Format(summary, _status_in_summary, holds_many=True),
    "sarif": _Format(sarif, _status_in_sarif),
}


class _Part(NamedTuple):
    status: Status
    text: str


@dataclass(frozen=True)
class SharedFile:
    """It is made anew from every scenario's own file, and a missing verdict counts against it.
    So it is right at any moment, whichever process dies next."""

    flag: str
    path: Path
    own: Mapping[str, Path]
    """By scenario, the file that its gate writes."""

    def begin(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # A name may be too long for a file, which fails only the test of that scenario.
        for each in filter(os.path.lexists, self.own.values()):
            each.unlink(missing_ok=True)
        self._rewrite()

    def take(self, scenario: str, exit_status: int) -> None:
        """Its gate has ended."""
        part = self._part_of(scenario)
        if not part or (exit_status and part.status == "pass"):
            how = f"signal {-exit_status}" if exit_status < 0 else f"exit status {exit_status}"
            reason = f"Its gate ended with {how}. See pytest's output."
            self.own[scenario].write_text(
                self._in_its_place(scenario, "error", reason).text, "utf-8"
            )
        self._rewrite()

    def _rewrite(self) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # against xdist's other workers
            parts = [
                self._part_of(each) or self._in_its_place(each, "inconclusive", _NOT_OVER)
                for each in self.own
            ]
            parts.sort(key=lambda part: _WORST_FIRST.index(part.status))
            shown = parts if _FORMATS[self.flag].holds_many else parts[:1]
            file.truncate(0)
            file.write("".join(each.text for each in shown))

    def _part_of(self, scenario: str) -> _Part | None:
        """None for a file that is missing, empty or broken off."""
        try:
            text = self.own[scenario].read_text("utf-8")
            return _Part(_FORMATS[self.flag].status_in(text), text)
        except (OSError, ValueError, ElementTree.ParseError):
            return None

    def _in_its_place(self, scenario: str, status: Status, reason: str) -> _Part:
        entry = Entry(scenario=scenario, file=scenario, status=status, reason=reason)
        now = datetime.now(UTC)
        gate = Gate(status=status, reason=reason, seed=0, started=now, seconds=0, entries=(entry,))
        return _Part(status, _FORMATS[self.flag].render(gate))
