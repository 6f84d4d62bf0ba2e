"""RQ. Its leases are times in sorted sets and keys, which a worker's maintenance reads."""

import contextlib
import functools
import math
import re
import time
import zlib
from collections.abc import Sequence
from typing import Any

from pydantic import JsonValue

from drillkit.common.limits import MAX_UNPACKED_BYTES
from drillkit.records.attempts import ACK, ENQUEUE, POP, TAKE
from drillkit.services.kinds.redis.commands import PUSHING, Command, Key, Sender
from drillkit.services.kinds.redis.content import content_of_a_job
from drillkit.services.kinds.redis.queues.queue import Deed, Queue
from drillkit.services.kinds.redis.wire import pairs
from drillkit.services.ledger import Witness

_USUAL_PREFIX = b"rq"
_REGISTERING = re.compile(rb"(.+):(queue|worker)s")
# Below a prefix of the user's choice, which the user's own keys may share.
_PARTS = re.compile(
    rb"(queues?|job|workers?|wip|finished|failed|deferred|scheduled|canceled|ready|results"
    rb"|executions?|groups?|suspended|pubsub|scheduler[\w-]*|clean_\w+|cron\w*)(:.*)?",
    re.DOTALL,
)
_LEASES = (b"worker:", b"clean_", b"scheduler-lock:")
_TAKING = {"BLMOVE", "LMOVE", "BLPOP", "LPOP"}
_STUCK_SECONDS = 60  # after which it gives up on a job that was taken and not begun
_TICK_SECONDS = 1  # It reads its clock in whole seconds.


class Rq(Queue):
    name = "RQ"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._prefixes: set[bytes] = set()
        self._timed: set[Key] = set()
        self._unrecorded: dict[bytes, Deed] = {}

    def meet(self, commands: Sequence[Command], sender: Sender) -> None:
        for command in (each for each in commands if each.name == "SADD" and each.keys):
            found = _REGISTERING.fullmatch(command.words[1])
            if found and command.words[2].startswith(b"%s:%s:" % found.groups()):
                is_usual = found[1] == _USUAL_PREFIX
                # Under another prefix, only a worker's birth is telling enough.
                if is_usual or any(b"last_heartbeat" in each.words for each in commands):
                    self._prefixes.add(found[1])

    def _parts(self, key: Key) -> tuple[bytes, bytes]:
        for prefix in self._prefixes:
            rest = key.name.removeprefix(prefix + b":")
            if rest != key.name and (prefix == _USUAL_PREFIX or _PARTS.fullmatch(rest)):
                return prefix, rest
        return b"", b""

    def owns(self, key: Key) -> bool:
        return bool(self._parts(key)[1])

    def is_a_lease(self, key: Key) -> bool:
        return self._parts(key)[1].startswith(_LEASES)

    def _sibling(self, key: Key, part: bytes) -> Key:
        """Another key of the same queue."""
        prefix, rest = self._parts(key)
        return key._replace(name=b":".join((prefix, part, rest.partition(b":")[2])))

    def intends(self, command: Command) -> list[Deed]:
        key, items = command.keys[0], command.words[2:]
        part = self._parts(key)[1].partition(b":")[0]
        if command.name in PUSHING and part == b"queue":
            return [Deed(ENQUEUE, key, job) for job in items]
        if command.name == "ZADD" and part == b"scheduled":
            return [Deed(ENQUEUE, key, items[-1])]
        if command.name == "ZREM" and part == b"wip":
            return [Deed(ACK, self._sibling(key, b"queue"), _job_of(each)) for each in items]
        return []

    async def describe(self, command: Command, handing_in: Deed) -> JsonValue:
        data = await self._server.on(self._record(handing_in.queue, handing_in.job), "HGET", "data")
        with contextlib.suppress(zlib.error):
            data = zlib.decompressobj().decompress(data or b"", MAX_UNPACKED_BYTES)
        return content_of_a_job(data)

    def _record(self, queue: Key, job: bytes) -> Key:
        return queue._replace(name=b"%s:job:%s" % (self._parts(queue)[0], job))

    async def prepare(self, command: Command) -> None:
        if command.name in _TAKING:
            self.served.update(command.keys)
        elif self._parts(key := command.keys[0])[1].startswith(b"scheduler-lock:"):
            self.served.add(self._sibling(key, b"scheduled"))

    async def note(self, command: Command, sender: Sender) -> list[Deed]:
        name, key, rest = command.name, command.keys[0], self._parts(command.keys[0])[1]
        if name in ("ZADD", "SET") and re.match(rb"wip:|scheduled:|.*:first_seen:", rest):
            self._timed.add(key)
        if name == "HSET" and b"started" in command.words and rest.startswith(b"job:"):
            return list(filter(None, [self._unrecorded.pop(rest.removeprefix(b"job:"), None)]))
        if name not in _TAKING or not command.reply:
            return []
        queue, job = command.reply if name == "BLPOP" else (key.name, command.reply)
        queue, record = key._replace(name=queue), self._record(key, job)
        content = await self._server.on(record, "DUMP")
        again = functools.partial(self._push, queue, job, record, content)
        taking = Deed(TAKE, queue, job, deliver_again=again, has_a_gap="POP" in name)
        if not taking.has_a_gap:
            return [taking]
        # A worker of several queues has the job only in its memory until it begins.
        self.holders[job], self._unrecorded[job] = sender, taking
        return [Deed(POP, queue, job)] * self._drills_gaps

    async def _push(self, queue: Key, job: bytes, record: Key, content: bytes | None) -> None:
        if content:
            await self._server.on(record, "RESTORE", 0, content, "REPLACE")
        await self._server.on(queue, "RPUSH", job)

    async def finds_no_job(self, command: Command) -> bool:
        if command.name not in _TAKING or command.reply:
            return False
        # A scheduler is about to hand in what is due.
        moments = [x for key in self._scheduled() for _, x in await self._of(key)]
        return min(moments, default=math.inf) > time.time()

    def keeps_busy(self, witness: Witness) -> bool:
        return False  # It looks for one job at a time.

    async def leases(self) -> list[float]:
        now = time.time()
        moments = [x for key in self._in_use() for _, x in await self._of(key)]
        return [each - now + _TICK_SECONDS for each in moments if now - _TICK_SECONDS < each]

    async def pass_time(self, seconds: float) -> None:
        for key in list(self._timed):
            for member, moment in await self._of(key):
                if member:
                    await self._server.on(key, "ZADD", "XX", max(1, moment - seconds), member)
                else:
                    await self._server.on(key, "SET", moment - _STUCK_SECONDS - seconds, "KEEPTTL")

    def _scheduled(self) -> list[Key]:
        """The registries that a living scheduler looks after."""
        holders = self._expiry.holders
        return [
            key
            for key in self._timed
            if self._parts(key)[1].startswith(b"scheduled:")
            and (holder := holders.get(self._sibling(key, b"scheduler-lock")))
            and not holder.is_gone
        ]

    def _in_use(self) -> list[Key]:
        others = (x for x in self._timed if not self._parts(x)[1].startswith(b"scheduled:"))
        return [*others, *self._scheduled()]

    async def _of(self, key: Key) -> list[tuple[bytes, float]]:
        """When each job in a registry comes free, or with no name, one that is stuck."""
        queue, is_stuck, job = key.name.partition(b":first_seen:")
        if is_stuck:
            since = await self._server.on(key, "GET")
            waiting = await self._server.on(key._replace(name=queue), "LRANGE", 0, -1)
            return [(b"", float(since) + _STUCK_SECONDS)] if since and job in waiting else []
        scores = pairs(await self._server.on(key, "ZRANGE", 0, -1, "WITHSCORES"))
        is_scheduled = self._parts(key)[1].startswith(b"scheduled:")
        return [
            (member, float(score))
            for member, score in scores
            if float(score) < math.inf and (is_scheduled or self._is_abandoned(_job_of(member)))
        ]


def _job_of(execution: bytes) -> bytes:
    return execution.partition(b":")[0]
