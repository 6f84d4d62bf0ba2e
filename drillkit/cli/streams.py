"""Standard output and error that cannot fail, so that a drill outlasts whoever reads them."""

import errno
import io
import os
import select
import sys
from typing import Any

_READER_HAS_GONE = (errno.EPIPE, errno.ECONNRESET)


class _Screen:
    failure: OSError | None = None
    """Why standard output takes no more."""
    repeats_a_report = False
    """Whether all that matters of what is printed is stored too."""

    @property
    def loss(self) -> OSError | None:
        """A failure that has cost someone the output that they asked for."""
        is_harmless = self.repeats_a_report or (
            self.failure and self.failure.errno in _READER_HAS_GONE
        )
        return None if is_harmless else self.failure


screen = _Screen()


class _Outlet(io.FileIO):
    """Drops all that follows its first failure."""

    _has_failed = False

    def write(self, data: Any, /) -> int:
        while not self._has_failed:
            try:
                written: int | None = super().write(data)
            except OSError as error:
                self._has_failed = True
                screen.failure = error if self.fileno() == 1 else screen.failure
            else:
                if written is not None:
                    return written
                select.select([], [self], [])  # A pipe that does not block is full.
        return memoryview(data).nbytes


def make_them_safe() -> None:
    # The number of a closed stream would go to the next file, and what is printed with it.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    for number, name in enumerate(("stdout", "stderr"), 1):
        if (stream := getattr(sys, name)) is getattr(sys, f"__{name}__"):
            safe = io.TextIOWrapper(
                io.BufferedWriter(_Outlet(number, "w", closefd=False)),
                encoding=stream.encoding if stream else "utf-8",
                errors="backslashreplace",  # The locale may be ASCII, as under cron.
                line_buffering=True,
            )
            setattr(sys, name, safe)
