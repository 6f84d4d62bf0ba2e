"""A gate as a summary for a pull request or a job page."""

from collections.abc import Iterator

from drillkit.common.wording import share
from drillkit.records.gate import Entry, Gate
from drillkit.report.text import advice_in_markdown, fenced, in_markdown
from drillkit.report.words.findings import ONLY_THE_OWNER, in_code
from drillkit.report.words.gates import remarks_on, run_line, waiver_warnings

_MOST_CHARACTERS = 60_000  # A comment on GitHub holds 65,536.
_MOST_ROWS, _LONGEST_CELL = 100, 200
_SIGNS = {"pass": "✅", "fail": "❌", "error": "⛔", "inconclusive": "⚠️"}


def summary(gate: Gate) -> str:
    blocks = [
        f"## {_SIGNS[gate.status]} drillkit: {gate.status.upper()}",
        f"{in_markdown(gate.reason)} ({run_line(gate)})",
        *_table(gate),
        *(f"**Waiver:** {in_markdown(each)}" for each in waiver_warnings(gate)),
        *(block for entry in gate.entries for block in _details(entry)),
        *(f"Note: {in_markdown(each)}" for each in gate.notes),
    ]
    room = _MOST_CHARACTERS
    for number, block in enumerate(blocks):
        if (room := room - len(block) - 2) < 0:
            blocks[number:] = ["The rest is in report.html."]
            break
    return "\n\n".join(blocks) + "\n"


def _table(gate: Gate) -> Iterator[str]:
    rows = [
        f"| {in_markdown(x.scenario[:_LONGEST_CELL])} | {_SIGNS[x.status]} {x.status} | {x.trials} "
        f"| {share(x.coverage)} | {in_markdown(x.reason[:_LONGEST_CELL])} |"
        for x in gate.entries[:_MOST_ROWS]
    ]
    if rows:
        head = "| Scenario | Verdict | Trials | Points covered | Reason |", "|---|---|--:|--:|---|"
        yield "\n".join([*head, *rows])
    if more := gate.entries[_MOST_ROWS:]:
        yield f"There are {len(more)} more, none of them worse."


def _details(entry: Entry) -> Iterator[str]:
    if entry.concerns or entry.doubts or entry.notes or entry.covers or entry.status == "error":
        yield f"### {in_markdown(entry.scenario)}"
    if entry.status == "error":
        yield fenced(entry.reason)
    for each in entry.concerns:
        yield f"**{in_markdown(each.title)}** ({remarks_on(each)}): {in_markdown(each.what)}"
        yield from [f"Source: {in_markdown(in_code(each.code))}"] * bool(each.code)
        if not each.excuse:
            yield f"Fix: {advice_in_markdown(each.fix)}"
            yield from [ONLY_THE_OWNER, fenced(each.declaration)] * bool(each.declaration)
            yield from [fenced(each.replay)] * bool(each.replay)
    for message, _, detail in (each.partition("\n") for each in entry.doubts):
        yield f"Not settled: {in_markdown(message)}"
        yield from [fenced(detail)] * bool(detail)
    if covered := [(x, line) for x, text in entry.covers.items() for line in text.splitlines()]:
        yield "\n".join(f"- {label}: {advice_in_markdown(line)}" for label, line in covered)
    yield from (f"Note: {advice_in_markdown(each)}" for each in entry.notes)
