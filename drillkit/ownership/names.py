"""The name on all that a drill makes. It tells which process made it."""

import functools
import hashlib
import os
import re
import secrets
import socket
import tempfile
from pathlib import Path

DRILL_LABEL = "dev.drillkit.drill"
"""On each container and network, with the name as its value."""
FOLDER_PREFIX = "drillkit-"
MEMORY = Path("/dev/shm")

_NAME = re.compile(r"[0-9]{1,9}_(?P<place>[0-9a-f]{8})_[0-9a-z_]+")


def this_process() -> str:
    """What all of its names begin with."""
    return f"{os.getpid()}_{_this_place()}_"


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
    if not is_from_here(name):
        return False
    try:
        os.kill(int(name.partition("_")[0]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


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
    return hashlib.sha256(repr(place).encode()).hexdigest()[:8]
