"""The name on all that a drill makes. It tells which process made it."""

import contextlib
import functools
import hashlib
import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

DRILL_LABEL = "dev.drillkit.drill"
"""On each container and network, with the name as its value."""
VOUCHING = {"dev.drillkit.vouches": "yes"}
"""Also on a container that never runs without its drill, and so shows that this is alive."""
INSIDE = "_in"
"""Ends the name on what a drill makes from its container on an engine elsewhere."""
FOLDER_PREFIX = "drillkit-"
MEMORY = Path("/dev/shm")

# A process id, a place, when that process began, and anything. Older names lack the beginning.
_NAME = re.compile(r"(?P<pid>[0-9]{1,9})_(?P<place>[0-9a-f]{8})_(?P<birth>b[0-9a-f]{8})?[0-9a-z_]+")
_ENDED = "ended"


def this_process() -> str:
    """What all of its names begin with."""
    return f"{os.getpid()}_{_this_place()}_{_birth_of(os.getpid())}"


def new_name() -> str:
    return this_process() + secrets.token_hex(4)


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX + this_process())


def is_from_here(name: str) -> bool:
    """Only then does its process id mean anything."""
    parts = _NAME.fullmatch(name)
    return parts is not None and parts["place"] == _this_place()


def is_abandoned(name: str) -> bool:
    """Whether its process is known to have ended."""
    if not ((parts := _NAME.fullmatch(name)) and is_from_here(name)):
        return False
    try:
        os.kill(pid := int(parts["pid"]), 0)
    except ProcessLookupError:
        return True
    except PermissionError:  # Another user's process has the id.
        pass
    birth = _birth_of(pid)
    return birth == _ENDED or bool(birth and parts["birth"] and birth != parts["birth"])


def _birth_of(pid: int) -> str:
    """What tells a process from others that have had its id. Empty if that cannot be seen."""
    with contextlib.suppress(OSError, ValueError):
        state, began = _by_proc(pid) if sys.platform == "linux" else _by_ps(pid)
        return _ENDED if state.startswith(b"Z") else f"b{_digest(began)}"
    return ""


def _by_proc(pid: int) -> tuple[bytes, bytes]:
    """In ticks since the boot. A time of day, as psutil gives, would move when the clock is set."""
    if os.readlink("/proc/self") != str(os.getpid()):
        raise ValueError("/proc is that of another pid namespace")
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    return fields[0], Path("/proc/sys/kernel/random/boot_id").read_bytes() + fields[19]


def _by_ps(pid: int) -> tuple[bytes, bytes]:
    command = ["/bin/ps", "-o", "stat=", "-o", "lstart=", "-p", str(pid)]
    done = subprocess.run(command, capture_output=True, env={"TZ": "UTC"})
    state, began = done.stdout.split(maxsplit=1)
    return state, began


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:8]


@functools.cache
def _this_place() -> str:
    """Containers and machines may share an engine, a folder or a database server."""
    namespace = Path("/proc/self/ns/pid")
    machine = Path("/etc/machine-id")
    place = (
        socket.gethostname(),
        os.access(machine, os.R_OK) and machine.read_bytes(),
        namespace.exists() and namespace.stat().st_ino,
    )
    return _digest(place)
