"""How far a phase has come: as a bar on a terminal, and as a line now and then in a log."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from drillkit.common.wording import count

_QUIET_SECONDS, _LONGEST_QUIET_SECONDS = 10, 60


class Phase:
    def __init__(
        self, title: str, runs: int = 0, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.title, self.runs, self.done = title, runs, 0
        self._failed, self._clock = 0, clock
        self._started = self._first_done = clock()
        self._next_line = _QUIET_SECONDS * 1.0

    def count_one(self, has_failed: bool) -> None:
        self._first_done = self._first_done if self.done else self._clock()
        self.done += 1
        self._failed += has_failed

    @property
    def standing(self) -> str:
        parts = [f"{self.done} of {count(max(self.runs, self.done), 'run')} done"] * bool(self.runs)
        parts += [f"{self._failed} failed"] * bool(self._failed)
        parts += [f"{_in_words(self._clock() - self._started)} so far"]
        if left := self._seconds_left():
            parts.append(f"about {_in_words(left)} left")
        return ", ".join(parts)

    def line_if_due(self) -> str | None:
        """None in a quick phase, and ever fewer in a long one."""
        if (spent := self._clock() - self._started) < self._next_line:
            return None
        self._next_line = spent + min(spent, _LONGEST_QUIET_SECONDS)
        return f"{self.title}: {self.standing}"

    def _seconds_left(self) -> float | None:
        """Runs end in batches, and the first also waits for warm parents, so one is no measure."""
        if not 2 < self.done < self.runs:
            return None
        return max(
            1, (self._clock() - self._first_done) / (self.done - 1) * (self.runs - self.done)
        )


def _in_words(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def bar(console: Console, current: Callable[[], Phase]) -> Live:
    def row() -> RenderableType:
        phase, grid = current(), Table.grid(padding=(0, 1))
        filled = ProgressBar(phase.runs or None, phase.done, width=min(40, console.width // 5))
        title = "" if phase.runs else f"{phase.title}: "  # That of a phase is on the line above.
        grid.add_row(filled, Text(title + phase.standing, no_wrap=True))
        return grid

    return Live(console=console, transient=True, get_renderable=row)


@contextlib.contextmanager
def log_lines(say: Callable[[str], None], current: Callable[[], Phase]) -> Iterator[None]:
    """From a thread, since nothing happens in a drill during one long run."""
    is_over = threading.Event()

    def keep_telling() -> None:
        while not is_over.wait(_QUIET_SECONDS / 10):
            if line := current().line_if_due():
                say(line)

    (thread := threading.Thread(target=keep_telling, daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
