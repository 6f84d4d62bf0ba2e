"""Closing screens that stand alone, with or without colour."""

import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from drillkit.common.wording import count, listing
from drillkit.records.audit import Audit, Remark
from drillkit.records.gate import Gate
from drillkit.records.results import Finding, Results
from drillkit.records.swaps import Grade, SwapMap
from drillkit.records.verdicts import Doubt
from drillkit.report import swap_map
from drillkit.report.figures import figures
from drillkit.report.text import printable
from drillkit.report.words import audits as audit_words
from drillkit.report.words.findings import ONLY_THE_OWNER, in_code
from drillkit.report.words.gates import remarks_on, run_line, waiver_warnings
from drillkit.store.folder import CONTRACT

_COLOURS = {"pass": "green", "fail": "red", "error": "red", "inconclusive": "yellow"}
_GRADE_COLOURS = dict.fromkeys(Grade, "yellow") | {Grade.SAFE: "green", Grade.RESTART: "red"}
_NEVER_WRAPPED = ("Id", "Standing", "State")
_NO_REPORT = "not written"
_MOST_DOUBTS = 8
_MOST_BOUNDARIES = 20


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


class Terminal:
    def __init__(self, console: Console | None = None) -> None:
        self._console = console or Console(highlight=False)

    def close_with(self, results: Results, report: Path | None) -> None:
        verdict = f"{results.verdict.upper()}  {results.scenario}"
        self._line("")
        self._line(f"{verdict}: {results.reason}", f"bold {_COLOURS[results.verdict]}")
        for note in results.notes:
            self._console.print(_text(f"Note: {note}"))
        if results.swap:
            self._swap_map(results.swap)
        for number, finding in enumerate(results.findings, 1):
            self._finding(number, finding, bool(results.swap))
        for doubt in results.doubts[:_MOST_DOUBTS]:
            self._doubt(doubt)
        if more := results.doubts[_MOST_DOUBTS:]:
            self._line(f"\nThe report has {count(len(more), 'more doubt')}.")
        remarks = results.audit.remarks if results.audit else ()
        for remark in (each for each in remarks if each.fails_gate):
            self._remark(remark)
        run = f"{results.runtime} runtime, seed {results.seed}, {results.seconds:.1f} s"
        self._line("")
        self._table(figures(results) | {"Run": run}, indent=0)
        if results.swap and report and (contract := report.with_name(CONTRACT)).exists():
            self._line(f"{'Contract':<10}{contract}")
        self._line(f"{'Report':<10}{report or _NO_REPORT}")

    def close_with_audit(self, audit: Audit, report: Path | None) -> None:
        title = f"{audit_words.headline(audit).upper()}  {audit.scenario}"
        self._line(f"\n{title}: {audit.reason}", f"bold {_COLOURS[audit.verdict]}")
        for line in audit_words.caveats(audit) if audit.is_audited else ():
            self._console.print(_text(line))
        for remark in audit.remarks:
            self._remark(remark)
        for doubt in audit.doubts[:_MOST_DOUBTS]:
            self._doubt(doubt)
        if audit.readiness:
            self._line("\nReadiness for a swap", "bold")
            table = Table.grid(padding=(0, 2))
            for each in audit.readiness:
                table.add_row(each.question, each.answer, _text(each.evidence))
            self._console.print(Padding(table, (0, 0, 0, 3), expand=False))
        self._line(f"\n{'Report':<10}{report or _NO_REPORT}")

    def close_with_gate(self, gate: Gate, report: Path | None) -> None:
        for entry in reversed(gate.entries):  # The worst is then nearest to the prompt.
            title = f"{entry.status.upper()}  {entry.scenario}"
            self._line(f"\n{title}: {entry.reason}", _COLOURS[entry.status])
            for each in entry.concerns:
                self._line(f"   {each.title} ({remarks_on(each)})", "bold")
                if not each.excuse:
                    parts = {"What": each.what, "Source": in_code(each.code), "Fix": each.fix}
                    self._table(parts, indent=3)
                    self._declaration(each.declaration)
                if each.replay and not each.excuse:
                    self._line(f"   {'Replay':<10}{_runnable(each.replay)}")
            for doubt in entry.doubts[:_MOST_DOUBTS]:
                message, *detail = doubt.split("\n")
                self._table({"Doubt": message}, indent=3)
                for line in detail:
                    self._line(f"{'':<13}{line}")
            self._table(entry.covers, indent=3)
            for note in entry.notes:
                self._table({"Note": note}, indent=3)
        self._line(f"\n{gate.status.upper()}  gate: {gate.reason}", f"bold {_COLOURS[gate.status]}")
        for line in (*waiver_warnings(gate), *gate.notes):
            self._console.print(_text(f"Note: {line}"))
        self._line(f"{'Run':<10}{run_line(gate)}\n{'Report':<10}{report or _NO_REPORT}")

    def section(self, title: str, rows: Sequence[Mapping[str, str]]) -> None:
        """A table whose headings are the keys of its rows."""
        table = Table(box=None, pad_edge=False)
        for heading in rows[0] if rows else ():
            table.add_column(heading, overflow="fold", no_wrap=heading in _NEVER_WRAPPED)
        for row in rows:
            table.add_row(*map(_text, row.values()))
        self._line(title, "bold")
        self._console.print(Padding(table if rows else "none", (0, 0, 0, 3), expand=False))
        self._line("")

    def _remark(self, remark: Remark) -> None:
        self._line(f"\n{remark.title} ({audit_words.standing(remark)}id {remark.id})", "bold")
        nodes = {"Node": listing(remark.nodes)} if remark.nodes else {}
        self._table(nodes | {"Evidence": remark.evidence, "Remedy": remark.remedy}, indent=3)

    def _swap_map(self, swap: SwapMap) -> None:
        self._line(f"\nSwap map: {swap.change}", "bold")
        headings, rows = swap_map.table(swap)
        # Of a long run, the boundaries that matter most.
        grades = [each.grade for each in swap.boundaries]
        shown = sorted(range(len(rows)), key=lambda row: -list(Grade).index(grades[row]))
        table = Table(box=None, pad_edge=False)
        for heading in headings:
            table.add_column(heading, overflow="fold")
        for row in sorted(shown[:_MOST_BOUNDARIES]):
            title, grade, *cells = rows[row]
            table.add_row(_text(title), _text(grade, _GRADE_COLOURS[grades[row]]), *cells)
        self._console.print(Padding(table, (0, 0, 0, 3), expand=False))
        if more := shown[_MOST_BOUNDARIES:]:
            self._line(f"   The report has {len(more)} more, none of them worse.")
        if departure := swap.departure:
            self._line(f"\nWhere {departure.trial} first left the baseline", "bold")
            self._table(swap_map.answers(departure), indent=3)

    def _finding(self, number: int, finding: Finding, has_swap: bool) -> None:
        title = finding.title + f", from the {finding.blame}" * has_swap
        trials = count(len(finding.trials), "trial")
        trials += ", flaky: it did not come back cold" * finding.flaky
        self._line(f"\n{number}. {title} ({trials}, id {finding.id})", "bold")
        parts = {
            "What": finding.what,
            "Source": in_code(finding.source),
            "Where": finding.where,
            "Why": finding.why,
            "Fix": finding.fix,
            "Guard": finding.guard,
        }
        self._table(parts, indent=3)
        self._declaration(finding.declaration)
        self._line(f"   {'Replay':<10}{_runnable(finding.replay)}")

    def _declaration(self, lines: str) -> None:
        if lines:
            self._table({"Declare": ONLY_THE_OWNER}, indent=3)
        for line in lines.splitlines():
            self._line(f"{'':<13}{line}")

    def _doubt(self, doubt: Doubt) -> None:
        self._console.print(_text(f"\n{doubt.code}: ", "bold") + _text(doubt.message, "not bold"))
        for line in doubt.detail.splitlines():
            self._line(f"    {line}")

    def _table(self, rows: dict[str, str], indent: int) -> None:
        table = Table.grid()
        table.add_column(width=10, no_wrap=True)
        table.add_column(overflow="fold")
        for label, text in rows.items():
            if text:
                table.add_row(label, _text(text))
        self._console.print(Padding(table, (0, 0, 0, indent), expand=False))

    def _line(self, text: str, style: str = "") -> None:
        """Never wrapped, so that a command or a path can be copied whole."""
        self._console.print(_text(text, style), soft_wrap=True)


def _runnable(command: str) -> str:
    """The same command, for a caller who has not put drillkit on PATH."""
    if shutil.which("drillkit"):
        return command
    return f"{shlex.quote(sys.executable)} -m {command}"
