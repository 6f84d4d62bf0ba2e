"""A line for each phase of a drill and for each finding, and how far the phase has come."""

import contextlib
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from drillkit.common.wording import count
from drillkit.records.events import (
    DrillStarted,
    Event,
    FindingConfirmed,
    FindingWithdrawn,
    LifePrinted,
    LifeStarted,
    Listener,
    PhaseStarted,
    Preparing,
    RunFinished,
)
from drillkit.report.gauges import Phase, bar, log_lines
from drillkit.report.text import printable


@contextlib.contextmanager
def showing_progress() -> Iterator[Listener]:
    console, phase = Console(highlight=False), Phase("Starting")

    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style), soft_wrap=True)

    def listen(event: Event) -> None:
        nonlocal phase
        match event:
            case Preparing(words):
                say(words)
            case DrillStarted():
                say(f"Drilling {event.scenario}: {event.command}", "bold")
                say(f"Runtime {event.runtime}, seed {event.seed}")
            case PhaseStarted():
                phase = Phase(event.title, event.runs)
                say(f"{event.title}: {count(event.runs, 'run')}")
            case FindingConfirmed(finding):
                at = f", at {finding.source[0]}" if finding.source else ""
                say(f"Found {finding.title}{at}: {finding.what}", "bold red")
            case FindingWithdrawn(finding):
                say(f"Taken back: {finding.title} did not hold against further controls.", "bold")
            case LifeStarted():
                say(f"{event.trial}, life {event.life}", "bold")
            case LifePrinted():
                say(f"  {event.life} {event.stream} | {event.line}")
            case RunFinished():
                phase.count_one(bool(event.result and event.result.verdict == "fail"))

    with bar(console, lambda: phase) if console.is_terminal else log_lines(say, lambda: phase):
        yield listen
