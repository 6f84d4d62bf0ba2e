"""Gives each write to the store of drillkit's guard a point."""

import functools
from typing import Any

from .core import Probe
from .imports import when_imported

GUARDS = ("drillkit.guard", "drillkit_guard")
"""Its import names: within drillkit, and installed alone."""
MARKS = ("drillkit.marks", "drillkit_guard.marks")
_PREFIXES = tuple(f"{guard}." for guard in GUARDS)


def install(probe: Probe) -> None:
    for guard in GUARDS:
        when_imported(f"{guard}.store", functools.partial(_attach, probe))


def is_of_the_guard(module: str) -> bool:
    """Its name ends with a dot."""
    return module.startswith(_PREFIXES) and module[:-1] not in MARKS


def _attach(probe: Probe, store: Any) -> None:
    write = store.Store._write

    @functools.wraps(write)
    def reach_and_write(*args: Any) -> Any:
        probe.reach("step", probe.number("step", f"{probe.acting_task()}:guard"))
        return write(*args)

    store.Store._write = reach_and_write
