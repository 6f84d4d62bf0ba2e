"""Finds a task's parallel model calls. A stand-in answers so fast that they would not overlap."""

import asyncio
from collections import Counter

from drillkit.records.points import node_of

_WAIT_SECONDS = 0.25
_WAITS_PER_NODE = 3


class Overlaps:
    def __init__(self) -> None:
        self._waits: Counter[str | None] = Counter()
        self._waiting: Counter[str] = Counter()

    async def wait(self, task: str) -> int:
        """Hold a node's first calls back. Returns how many of the task's were waiting already."""
        others, node = self._waiting[task], node_of(task)
        if others or (node and self._waits[node] < _WAITS_PER_NODE):
            self._waits[node] += 1
            self._waiting[task] += 1
            try:
                await asyncio.sleep(_WAIT_SECONDS)
            finally:
                self._waiting[task] -= 1
        return others
