"""Lets trials run side by side, and one that disturbs all the others run alone."""

import asyncio
import contextlib
from collections.abc import AsyncIterator


class ExclusiveLock:
    def __init__(self) -> None:
        self._door, self._is_empty = asyncio.Lock(), asyncio.Event()
        self._is_empty.set()
        self._inside = 0

    @contextlib.asynccontextmanager
    async def holding(self, alone: bool) -> AsyncIterator[None]:
        async with self._door:
            if alone:
                await self._is_empty.wait()
                yield
                return
        self._inside += 1
        self._is_empty.clear()
        try:
            yield
        finally:
            self._inside -= 1
            if not self._inside:
                self._is_empty.set()
