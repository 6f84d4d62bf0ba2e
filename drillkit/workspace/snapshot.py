"""Files as they are at one moment, to tell whether any has changed by the next."""

import os
import stat
from collections.abc import Iterable

_MOST_BYTES = 32_000_000
_BYTES_OF_AN_ENTRY = 1000  # so that very many empty files count too

Snapshot = dict[str, object]


def snapshot(roots: Iterable[str]) -> Snapshot | None:
    """None where there is too much to read, or something cannot be read."""
    found: Snapshot = {}
    waiting, room = list(roots), _MOST_BYTES
    while waiting:
        if not os.path.lexists(path := waiting.pop()):
            found[path] = None
            continue
        try:
            facts = os.lstat(path)
            if (room := room - facts.st_size - _BYTES_OF_AN_ENTRY) < 0:
                return None
            if stat.S_ISDIR(facts.st_mode):
                found[path] = facts.st_mode
                waiting += [f"{path}/{name}" for name in os.listdir(path)]
            else:
                # Times alone would miss a write through a memory map, or two within one tick.
                found[path] = facts.st_mode, facts.st_ino, facts.st_ctime_ns, _content(path, facts)
        except OSError:
            return None
    return found


def _content(path: str, facts: os.stat_result) -> bytes:
    if not stat.S_ISREG(facts.st_mode):
        return b""
    # The target is alive, and may have put a link or a pipe there by now.
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
        return file.read(facts.st_size + 1) or b""
