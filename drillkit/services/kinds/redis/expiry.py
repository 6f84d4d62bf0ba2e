"""A trial's time at its server: which keys run out, who holds each lock, and what has expired."""

import re
import time
from collections import Counter
from collections.abc import Callable

from drillkit.services.kinds.redis.commands import Command, Key, Sender
from drillkit.services.kinds.redis.server import Server

NAMED_LIKE_A_LOCK = re.compile(rb"(?<![a-z])(lock|lease|mutex)(?![a-z])", re.IGNORECASE)
_REMOVING = {"DEL", "UNLINK", "GETDEL", "HDEL", "SREM", "LREM", "ZREM"}
_SOON_SECONDS = 600  # It may run out by itself while the trial lasts.
# One that lasts longer, and that nobody waits for, is more likely a mark that work was done.
_LONGEST_USUAL_LOCK_SECONDS = 900


class Expiry:
    def __init__(self, server: Server) -> None:
        self._server = server
        self.passed = 0.0
        """By how many seconds the trial's time is ahead of the clock."""
        self.holders: dict[Key, Sender] = {}
        """Of locks, and of what a queue keeps alive for a worker."""
        self._tried: Counter[Key] = Counter()
        self._last_seen: dict[Key, bytes] = {}

    @property
    def now(self) -> float:
        return time.time() + self.passed

    async def written(self, key: Key, command: Command, has_changed: bool) -> bool:
        """Keeps a copy of what may expire. Returns whether it is going to."""
        left = await self._seconds_left(key)
        if left is not None and left < _SOON_SECONDS:
            await self._keep(key)
        elif has_changed or command.name in _REMOVING:
            self._last_seen.pop(key, None)
        return left is not None

    def forget(self, db: int | None) -> None:
        self._last_seen = {x: y for x, y in self._last_seen.items() if db not in (None, x.db)}

    async def is_in_the_way(self, key: Key) -> bool:
        """Whether this, which somebody has looked at, is a dead process's and will run out."""
        holder = self.holders.get(key)
        if is_dead := bool(holder and holder.is_gone and await self._seconds_left(key)):
            self._tried[key] += 1
        return is_dead

    async def leases(self, is_a_queues: Callable[[Key], bool]) -> list[float]:
        return [
            left
            for key, holder in list(self.holders.items())
            if holder.is_gone and (left := await self._seconds_left(key))
            if left <= _LONGEST_USUAL_LOCK_SECONDS
            or self._tried[key] > 1
            or is_a_queues(key)
            or NAMED_LIKE_A_LOCK.search(key.name)
        ]

    async def pass_time(self, seconds: float, is_kept: Callable[[Key], bool]) -> None:
        """A living process would have renewed what it holds. `is_kept` is for other keys."""
        self.passed += seconds
        for key in await self._server.keys():
            holder = self.holders.get(key)
            stays = not holder.is_gone if holder else is_kept(key)
            if not stays and (left := await self._seconds_left(key)):
                await self._keep(key)
                await self._server.on(key, "PEXPIRE", int((left - seconds) * 1000))

    async def bring_back(self) -> None:
        """What has only expired was written all the same, and must not look lost."""
        for key, content in self._last_seen.items():
            if not await self._server.on(key, "EXISTS"):
                await self._server.on(key, "RESTORE", _SOON_SECONDS * 1000, content)
            elif await self._seconds_left(key):
                await self._server.on(key, "EXPIRE", _SOON_SECONDS)

    async def _keep(self, key: Key) -> None:
        if content := await self._server.on(key, "DUMP"):
            self._last_seen[key] = content

    async def _seconds_left(self, key: Key) -> float | None:
        left: int = await self._server.on(key, "PTTL")
        return max(left, 1) / 1000 if left >= 0 else None
