"""Work on a trial's files, off the event loop."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def in_a_thread(work: Callable[..., T], *arguments: object) -> T:
    """A thread cannot be cancelled, so a cancelled caller waits for it. Otherwise it would still be
    at work when the next trial gets the same folder."""
    working = asyncio.get_running_loop().run_in_executor(None, work, *arguments)
    try:
        return await asyncio.shield(working)
    except asyncio.CancelledError:
        await asyncio.gather(working, return_exceptions=True)
        raise
