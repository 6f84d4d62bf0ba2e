"""Lists and streams that a program's own code takes jobs from."""

import functools
import hashlib
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from drillkit.records.attempts import ACK, TAKE, UNRECORDED
from drillkit.services.kinds.redis.commands import PUSHING, READING_STREAMS, Command, Key, Sender
from drillkit.services.kinds.redis.queues.queue import MARGIN_SECONDS, Deed, Queue
from drillkit.services.ledger import Witness

# A program may leave a job unacknowledged for good, so it is taken to be at work only so long.
_BUSY_SECONDS = 2
_MOVING = {"LMOVE", "BLMOVE", "RPOPLPUSH", "BRPOPLPUSH"}
_POPPING = {"LPOP", "RPOP", "BLPOP", "BRPOP", "LMPOP", "BLMPOP"}
_OF_SORTED_SETS = {"ZPOPMIN", "ZPOPMAX", "BZPOPMIN", "BZPOPMAX", "ZMPOP", "BZMPOP"}
_CLAIMING = {"XCLAIM", "XAUTOCLAIM"}
_ACKING = {"XACK", "XACKDEL"}
_LONGEST_IDLE_MS = 3_600_000  # for a consumer that does not say how long it waits
_MOST_PENDING = 10_000


class _Plain(Queue):
    is_a_library = False

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._keys: set[Key] = set()
        self._last_taken = 0.0
        self._vain_looks: Counter[object] = Counter()

    def owns(self, key: Key) -> bool:
        return key in self._keys

    def keeps_busy(self, witness: Witness) -> bool:
        is_recent = time.monotonic() < self._last_taken + _BUSY_SECONDS
        return is_recent and super().keeps_busy(witness)

    def _is_a_poll(self, command: Command) -> bool:
        """For a look in vain. One that does not block may be made only once, as at a start."""
        self._vain_looks[command.look] += 1
        return bool(command.timeout_index) or self._vain_looks[command.look] > 2


class Lists(_Plain):
    """What is left in a list is compared. Only one that holds jobs in progress is not."""

    name = "list"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._pushed_to: set[Key] = set()

    def meet(self, commands: Sequence[Command], sender: Sender) -> None:
        self._pushed_to.update(key for x in commands if x.name in PUSHING for key in x.keys)

    def owns(self, key: Key) -> bool:
        """Jobs in progress get into their list by a move alone."""
        return super().owns(key) and key not in self._pushed_to

    def claims(self, command: Command, sender: Sender) -> bool:
        if command.name == "LREM":
            return self.owns(command.keys[0])
        is_a_look = command.name in _MOVING | _POPPING | _OF_SORTED_SETS
        # A move out of such a list puts a job back.
        return is_a_look and sender.may_be_a_worker and not self.owns(command.keys[0])

    def intends(self, command: Command) -> list[Deed]:
        is_done = command.name == "LREM"
        return [Deed(ACK, command.keys[0], _id_of(command.words[-1]))] * is_done

    async def note(self, command: Command, sender: Sender) -> list[Deed]:
        name, queue, reply = command.name, command.keys[0], command.reply
        if not reply or name == "LREM":
            return []
        if name in _OF_SORTED_SETS:
            return [Deed(TAKE, queue, _id_of(repr(reply).encode()), UNRECORDED)]
        if name in _MOVING:
            self._keys.add(command.keys[1])
            self._last_taken = time.monotonic()
        elif name not in ("LPOP", "RPOP"):
            queue, reply = queue._replace(name=reply[0]), reply[1]
        manner = "" if name in _MOVING else UNRECORDED
        return [
            Deed(
                TAKE,
                queue,
                _id_of(x),
                manner,
                functools.partial(self._server.on, queue, "RPUSH", x),
            )
            for x in (reply if isinstance(reply, list) else [reply])
        ]

    async def finds_no_job(self, command: Command) -> bool:
        return command.name != "LREM" and not command.reply and self._is_a_poll(command)


class Streams(_Plain):
    """One that a group of the target's reads is a queue: what counts is what that group does."""

    name = "stream"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._groups: set[tuple[Key, bytes]] = set()
        self._idle_ms = {_LONGEST_IDLE_MS}

    def claims(self, command: Command, sender: Sender) -> bool:
        if command.name == "XREAD":
            return sender.may_be_a_worker
        is_a_groups = command.name in {"XREADGROUP", "XPENDING", *_CLAIMING, *_ACKING}
        return is_a_groups and not sender.is_the_client

    def intends(self, command: Command) -> list[Deed]:
        if command.name not in _ACKING:
            return []
        (stream,), group = command.keys, command.words[2]
        return [Deed(ACK, stream, _job(stream, group, x)) for x in command.words[3:] if b"-" in x]

    async def note(self, command: Command, sender: Sender) -> list[Deed]:
        name, words = command.name, command.words
        if name == "XPENDING" and len(words) > 4 and words[3].upper() == b"IDLE":
            self._idle_ms.add(int(words[4]))
        if name in _CLAIMING:
            self._idle_ms.add(int(words[4]))
        elif name != "XREADGROUP":
            return []
        group = words[(command.index_of(b"GROUP") or 1) + 1] if name == "XREADGROUP" else words[2]
        self._keys.update(command.keys)
        self._groups.update((stream, group) for stream in command.keys)
        manner = UNRECORDED if name == "XREADGROUP" and command.index_of(b"NOACK") else ""
        deeds = [
            Deed(TAKE, stream, job, manner, functools.partial(self._rewind, stream, group, entry))
            for stream, entry in _entries(command)
            # A consumer renews its hold on an entry by claiming it again.
            if self._is_abandoned(job := _job(stream, group, entry))
            or self.holders[job].witness is not sender.witness
        ]
        self._last_taken = time.monotonic() if deeds else self._last_taken
        return deeds[::-1]  # so that the earliest is the last to rewind

    async def _rewind(self, stream: Key, group: bytes, entry: bytes) -> None:
        """Later entries come again too, as after a failover."""
        milliseconds, number = map(int, entry.split(b"-"))
        before = f"{milliseconds}-{number - 1}" if number else f"{milliseconds - 1}-{2**64 - 1}"
        if await self._server.on(stream, "EXISTS"):
            await self._server.ask("XGROUP", "SETID", stream.name, group, before, db=stream.db)

    async def finds_no_job(self, command: Command) -> bool:
        is_a_look = command.name in READING_STREAMS
        return is_a_look and not _entries(command) and self._is_a_poll(command)

    async def leases(self) -> list[float]:
        return [
            (enough - idle) / 1000 + MARGIN_SECONDS
            for *_, idle in await self._abandoned()
            for enough in self._idle_ms
            if idle <= enough
        ]

    async def pass_time(self, seconds: float) -> None:
        for stream, group, entry, consumer, idle in await self._abandoned():
            older = "IDLE", idle + int(seconds * 1000), "JUSTID"
            await self._server.on(stream, "XCLAIM", group, consumer, 0, entry, *older)

    async def _abandoned(self) -> list[tuple[Key, bytes, bytes, bytes, int]]:
        found = []
        for stream, group in list(self._groups):
            if await self._has(stream, group):
                pending = await self._server.on(stream, "XPENDING", group, "-", "+", _MOST_PENDING)
                found += [
                    (stream, group, entry, consumer, idle)
                    for entry, consumer, idle, *_ in pending
                    if self._is_abandoned(_job(stream, group, entry))
                ]
        return found

    async def _has(self, stream: Key, group: bytes) -> bool:
        if await self._server.on(stream, "TYPE") != b"stream":
            return False
        groups = await self._server.ask("XINFO", "GROUPS", stream.name, db=stream.db)
        return any(name == group for _, name, *_ in groups)


def _entries(command: Command) -> list[tuple[Key, bytes]]:
    key, reply = command.keys[0], command.reply
    if command.name in _CLAIMING:
        reply = [(key.name, reply[1] if command.name == "XAUTOCLAIM" else reply)]
    return [
        (key._replace(name=stream), each if isinstance(each, bytes) else each[0])
        for stream, entries in reply or ()
        for each in filter(None, entries)
    ]


def _job(stream: Key, group: bytes, entry: bytes) -> bytes:
    return b" ".join((stream.name, group, entry))


def _id_of(item: bytes) -> bytes:
    return hashlib.sha256(item).hexdigest()[:16].encode()
