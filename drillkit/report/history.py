"""The history as tables: trends by scenario, findings, schedules, and CSV."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

import pandas as pd

from drillkit.common.wording import share
from drillkit.records.base import Record
from drillkit.records.past import PastDrill, PastFinding
from drillkit.report.text import in_a_spreadsheet
from drillkit.store.timetable import Booking

_EARLIER = 10
_BARS = "▁▂▃▄▅▆▇█"


def write_csv(kind: type[Record], rows: Sequence[Record], file: Path) -> None:
    """With a byte-order mark, without which Excel garbles accents."""
    frame = pd.DataFrame([x.model_dump(mode="json") for x in rows], columns=[*kind.model_fields])
    frame.map(in_a_spreadsheet).to_csv(file, index=False, encoding="utf-8-sig")


def trends(drills: Sequence[PastDrill]) -> list[dict[str, str]]:
    """For each scenario, its last drill against the median of the ten before it."""
    frame = pd.DataFrame([each.model_dump() for each in drills])
    frame["recovery"] = frame["median_recovery_seconds"].astype(float)
    rows = []
    for scenario, own in frame.groupby("scenario"):
        recent, last = own.tail(_EARLIER + 1), own.iloc[-1]
        usual = recent.iloc[:-1][["coverage", "recovery"]].median()
        coverage = share(last.coverage) + _against(usual.coverage, share)
        recovery = "none" if pd.isna(last.recovery) else _seconds(last.recovery)
        rows.append(
            {
                "Scenario": str(scenario),
                "Drills": str(len(own)),
                "Last": f"{last.verdict}\n{last.started:%Y-%m-%d}",
                "Coverage": coverage + _sparkline(recent["coverage"]),
                "Recovery": recovery
                + _against(usual.recovery, _seconds)
                + _sparkline(recent["recovery"]),
            }
        )
    return rows


def finding_row(finding: PastFinding) -> dict[str, str]:
    return {
        "Standing": finding.standing,
        "Scenario": finding.scenario,
        "Finding": finding.title,
        "Id": finding.id,
        "Seen": f"{finding.times_seen} of {finding.times_tested}\n{finding.last_seen:%F}",
    }


def schedule_row(booking: Booking, now: datetime) -> dict[str, str]:
    return {
        "State": "OVERDUE" if booking.is_overdue(now) else "on time",
        "Schedule": booking.name,
        "Cron": booking.cron,
        "Due": f"{booking.due:%Y-%m-%d %H:%M} UTC",
    }


def _seconds(value: float) -> str:
    return f"{value:.2f} s"


def _against(usual: float, shown: Callable[[float], str]) -> str:
    return "" if pd.isna(usual) else f"\nwas {shown(usual)}"


def _sparkline(values: "pd.Series[float]") -> str:
    if len(values) < 2:
        return ""
    levels = (values / values.max() * (len(_BARS) - 1)).round()
    return "\n" + "".join(" " if pd.isna(each) else _BARS[int(each)] for each in levels)
