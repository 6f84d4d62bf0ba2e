"""Clears up after a drillkit that was killed, from a process that outlives it."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator

from drillkit.ownership.names import this_process
from drillkit.ownership.sweep import EVERYWHERE, sweep

# A shell waits at no cost. A line dismisses it; the end of its input means that drillkit is gone.
_WAIT = 'read dismissal || exec "$@"'


@contextlib.contextmanager
def watchdog() -> Iterator[None]:
    clear_up = [sys.executable, "-P", "-m", __name__, this_process()]
    dog = subprocess.Popen(
        ["/bin/sh", "-c", _WAIT, "drillkit-watchdog", *clear_up],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        dog.communicate(b"\n")


if __name__ == "__main__":
    sweep(lambda name: name.startswith(sys.argv[1]), *EVERYWHERE)
