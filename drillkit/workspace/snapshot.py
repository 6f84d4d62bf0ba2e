"""Files as they are at one moment, to tell whether any has changed, or to lay them out again."""

import functools
import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from drillkit.workspace.mirror import remove

BLOCK_BYTES = 32_768
_MOST_BYTES = 32_000_000
_BYTES_OF_AN_ENTRY = 1000  # so that very many empty files count too


class Entry(NamedTuple):
    mode: int
    inode: int = 0
    changed_ns: int = 0
    modified_ns: int = 0
    blocks: tuple[bytes, ...] = ()
    """Times alone would miss a write through a memory map, or two within one tick."""


Snapshot = dict[str, Entry | None]
"""By path, with each folder before what it holds. None is for one that is gone."""


def snapshot(roots: Iterable[str], earlier: Snapshot) -> Snapshot | None:
    """It shares equal blocks with the `earlier` one. None if it is too large, or unreadable."""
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
                found[path] = Entry(facts.st_mode)
                waiting += [f"{path}/{name}" for name in os.listdir(path)]
            else:
                blocks = tuple(_blocks(path, facts, earlier.get(path)))
                times = facts.st_ctime_ns, facts.st_mtime_ns
                found[path] = Entry(facts.st_mode, facts.st_ino, *times, blocks)
        except OSError:
            return None
    return found


def lay_out(files: Snapshot) -> None:
    """For a snapshot of plain files and folders, where the template has just been copied to."""
    for path, entry in files.items():
        remove(path)
        if entry and stat.S_ISDIR(entry.mode):
            os.mkdir(path)
        elif entry:
            with open(path, "xb") as file:
                file.writelines(entry.blocks)
            os.chmod(path, stat.S_IMODE(entry.mode))
            os.utime(path, ns=(entry.modified_ns, entry.modified_ns))


def _blocks(path: str, facts: os.stat_result, earlier: Entry | None) -> Iterator[bytes]:
    if not stat.S_ISREG(facts.st_mode):
        return
    # The target is alive, and may have put a link or a pipe there by now.
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
        new = iter(functools.partial(os.read, file.fileno(), BLOCK_BYTES), b"")
        old = itertools.chain(earlier.blocks if earlier else (), itertools.repeat(b""))
        for _, block, before in zip(
            range(facts.st_size // BLOCK_BYTES + 1), new, old, strict=False
        ):
            yield before if block == before else block
