"""What a scheduled drill tells a webhook."""

from collections.abc import Collection, Iterator
from typing import Literal

from drillkit.records.base import Record
from drillkit.records.gate import Concern, Gate, Status
from drillkit.records.source import Stack
from drillkit.store.timetable import Announced


class Event(Record):
    kind: Literal["appeared", "cleared", "inconclusive", "cannot-run"]
    scenario: str | None = None
    id: str | None = None
    text: str
    fix: str = ""
    replay: str = ""
    source: Stack = ()
    declaration: str = ""


class Notice(Record):
    format: Literal[1] = 1
    schedule: str
    status: Status
    reason: str
    commit: str = ""
    report: str | None = None
    events: tuple[Event, ...]


def changes(gate: Gate, told: Announced, fixed: Collection[str]) -> tuple[list[Event], Announced]:
    """The news for a webhook that was `told` of some concerns, and what it then knows of."""
    entries = {entry.scenario: entry for entry in gate.entries}
    met = {(entry.scenario, each.id): each for entry in gate.entries for each in entry.concerns}

    def has_cleared(scenario: str, concern: Concern) -> bool:
        if (scenario, concern.id) in met:  # The history also has drills of other branches.
            return False
        if concern.source == "finding":
            return concern.id in fixed
        entry = entries.get(scenario)
        return bool(entry and entry.trials and not entry.doubts)

    # What is waived is remembered as such, so that the waiver's end is news.
    known = {(scenario, each.id) for scenario, each in told if not each.excuse}
    new = [(x, y) for (x, id), y in met.items() if not y.excuse and (x, id) not in known]
    cleared = [each for each in told if has_cleared(*each)]
    events = [
        *(
            Event(
                kind="appeared",
                scenario=scenario,
                text=f"{each.title}: {each.what}",
                **each.model_dump(include={"id", "fix", "replay", "declaration"}),
                source=each.code,
            )
            for scenario, each in new
        ),
        *(Event(kind="cleared", scenario=x, id=y.id, text=y.title) for x, y in cleared),
        *_troubles(gate),
    ]
    kept = {(x, y.id): met.get((x, y.id), y) for x, y in told if (x, y) not in cleared}
    kept |= {(x, y.id): y for x, y in new}
    return events, [(scenario, each) for (scenario, _), each in kept.items()]


def _troubles(gate: Gate) -> Iterator[Event]:
    if not gate.entries:
        yield Event(kind="cannot-run", text=gate.reason)
    for entry in gate.entries:
        if entry.status == "error":
            yield Event(kind="cannot-run", scenario=entry.scenario, text=entry.reason)
        elif entry.status == "inconclusive":
            text = " ".join([entry.reason, *entry.doubts[:1]])
            yield Event(kind="inconclusive", scenario=entry.scenario, text=text)
