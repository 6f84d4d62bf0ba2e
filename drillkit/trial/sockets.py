"""Which processes of this machine have a connection, for those that have no probe to tell."""

import contextlib
import os
from pathlib import Path

_PROC = Path("/proc")


def is_of_group(port: int, group: int) -> bool:
    """Whether a process of this group has a TCP socket at this local port."""
    tables = (each for each in (_PROC / "net/tcp", _PROC / "net/tcp6") if each.exists())
    rows = (line.split() for table in tables for line in table.read_text().splitlines()[1:])
    links = {f"socket:[{row[9]}]" for row in rows if row[1].endswith(f":{port:04X}")}
    for process in _PROC.glob("[0-9]*") if links else ():
        with contextlib.suppress(OSError):  # It has ended meanwhile.
            is_member = os.getpgid(int(process.name)) == group
            if is_member and not links.isdisjoint(map(_link, (process / "fd").iterdir())):
                return True
    return False


def _link(descriptor: Path) -> str:
    try:
        return os.readlink(descriptor)
    except OSError:
        return ""
