"""Gives each write to the store of drillkit's guard a point."""

import functools
from typing import Any

from .core import Probe


def attach(probe: Probe, store: Any) -> None:
    write = store.Store._write

    @functools.wraps(write)
    def reach_and_write(*args: Any) -> Any:
        probe.reach("step", probe.number("step", f"{probe.acting_task()}:guard"))
        return write(*args)

    store.Store._write = reach_and_write
