"""Time limits that a busy machine cannot use up."""

import asyncio
import os
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

_SAMPLE_SECONDS = 0.25
_LEAST_SHARE = 0.05  # so that a target which itself floods the machine still runs out of time
_LOAD = Path("/proc/loadavg")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


async def wait_for_first(
    futures: Collection[asyncio.Future[Any]],
    limit_seconds: float,
    is_excused: Callable[[], bool] = lambda: False,
) -> None:
    """Each second counts only by the share of a core that a process could have had in it."""
    remaining = limit_seconds
    while remaining > 0:
        before = time.monotonic()
        done, _ = await asyncio.wait(
            futures,
            timeout=min(remaining + 0.01, _SAMPLE_SECONDS),
            return_when=asyncio.FIRST_COMPLETED,
        )
        if done:
            return
        if is_excused():
            continue
        # A longer gap means that the whole machine stood still, or drillkit did.
        remaining -= min(time.monotonic() - before, 2 * _SAMPLE_SECONDS) * _share_of_a_core()


async def pause(seconds: float) -> None:
    await wait_for_first([asyncio.get_running_loop().create_future()], seconds)


def _share_of_a_core() -> float:
    if not _LOAD.exists():
        return 1
    others_runnable = int(_LOAD.read_text().split()[3].partition("/")[0]) - 1
    return max(_LEAST_SHARE, min(1, usable_cores() / max(1, others_runnable)))
