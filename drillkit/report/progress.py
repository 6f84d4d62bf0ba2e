"""A line for each phase of a drill, and on a terminal a bar for the one under way."""

import contextlib
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from drillkit.common.wording import count
from drillkit.records.events import (
    DrillStarted,
    Event,
    LifePrinted,
    LifeStarted,
    Listener,
    PhaseStarted,
    RunFinished,
)
from drillkit.report.text import printable


@contextlib.contextmanager
def showing_progress() -> Iterator[Listener]:
    console, failed = Console(highlight=False), 0
    progress = Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[failed]}"),
        console=console,
        transient=True,
        refresh_per_second=4,
    )
    bar = progress.add_task("Starting", total=None, failed="")

    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style), soft_wrap=True)

    def listen(event: Event) -> None:
        nonlocal failed
        match event:
            case DrillStarted():
                say(f"Drilling {event.scenario}: {event.command}", "bold")
                say(f"Runtime {event.runtime}, seed {event.seed}")
            case PhaseStarted():
                failed = 0
                say(f"{event.title}: {count(event.runs, 'run')}")
                progress.reset(bar, total=event.runs, description=event.title, failed="")
            case LifeStarted():
                say(f"{event.trial}, life {event.life}", "bold")
            case LifePrinted():
                say(f"  {event.life} {event.stream} | {event.line}")
            case RunFinished():
                failed += bool(event.result and event.result.verdict == "fail")
                progress.update(bar, advance=1, failed=f"{failed} failed" if failed else "")

    with progress if console.is_terminal else contextlib.nullcontext():
        yield listen
