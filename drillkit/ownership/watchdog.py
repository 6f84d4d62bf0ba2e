"""Clears up after a drillkit that was killed, from a process that outlives it."""

import subprocess
import sys
from typing import ClassVar

from drillkit.ownership.names import this_process
from drillkit.ownership.sweep import EVERYWHERE, sweep

# A shell waits at no cost. A line dismisses it; the end of its input means that drillkit is gone.
_WAIT = 'read dismissal || exec "$@"'


class Watchdog:
    # Closing the pipe of one that is on duty would have it sweep this process's other drills.
    _on_duty: ClassVar[set["Watchdog"]] = set()

    def __init__(self) -> None:
        clear_up = [sys.executable, "-P", "-m", __name__, this_process()]
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _WAIT, "drillkit-watchdog", *clear_up],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._on_duty.add(self)

    def dismiss(self) -> None:
        self._shell.communicate(b"\n")
        self._on_duty.remove(self)


if __name__ == "__main__":
    sweep(lambda each: each.name.startswith(sys.argv[1]), *EVERYWHERE)
