"""One trial's server: what each batch of commands means to the ledger, and to its queues."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from pydantic import JsonValue

from drillkit.records.attempts import ACK, UNRECORDED, Attempt, Disposition
from drillkit.services.content import content_of
from drillkit.services.kinds.redis.commands import (
    PUBLISHING,
    PUSHING,
    SCRIPTS,
    Command,
    Key,
    Sender,
)
from drillkit.services.kinds.redis.expiry import Expiry
from drillkit.services.kinds.redis.keys import HAS_A_GAP, RedisService
from drillkit.services.kinds.redis.queues.arq import Arq
from drillkit.services.kinds.redis.queues.celery import Celery
from drillkit.services.kinds.redis.queues.plain import Lists, Streams
from drillkit.services.kinds.redis.queues.queue import Deed, Queue
from drillkit.services.kinds.redis.queues.rq import Rq
from drillkit.services.kinds.redis.remains import Remains
from drillkit.services.kinds.redis.roles import Role, Roles
from drillkit.services.kinds.redis.server import Server
from drillkit.services.kinds.redis.waits import Waits
from drillkit.services.ledger import Ledger, LostReply

_FLUSHING = {"FLUSHDB", "FLUSHALL"}


@dataclass
class _Batch:
    """Commands that came together. A kill cannot part them: the server would run them all."""

    sender: Sender
    queues: dict[Command, Queue | None]
    intended: dict[Command, list[tuple[Queue, Deed]]]
    taken: list[tuple[Queue, Deed]] = field(default_factory=list)
    has_changed: bool = False


class Store:
    def __init__(self, name: str, spec: RedisService, server: Server, ledger: Ledger) -> None:
        self.name, self.server, self.ledger = name, server, ledger
        self._expiry, self._roles, self.waits = Expiry(server), Roles(), Waits()
        kinds = (Celery, Rq, Arq, Streams, Lists)
        self._queues = [kind(server, self._expiry, spec.queue_gaps) for kind in kinds]
        self._turn = asyncio.Lock()
        self._remains = Remains(name, spec, self._roles, self._queues)

    def queue_behind(self, command: Command, sender: Sender) -> Queue | None:
        return next((x for x in self._queues if command.keys and x.claims(command, sender)), None)

    async def apply(
        self, commands: Sequence[Command], sender: Sender, send: Callable[[], Awaitable[None]]
    ) -> None:
        """`send` gets the commands their replies. This passes the points around it."""
        batch = self._meet(commands, sender)
        own = [x for x in commands if self._is_own_write(x, batch)]
        attempts = [self._attempt_at(*each) for x in batch.intended.values() for each in x]
        is_sure = bool(attempts) or any(each.always_writes for each in own)
        first_writes = {key: x for x in own[::-1] for key in x.keys[::-1] or [None]}
        in_order = dict.fromkeys(key for x in own for key in x.keys or [None])
        attempts += [self._attempt(first_writes[key], key) for key in in_order]
        try:
            if is_sure:
                await self._apply_between_points(batch, attempts, own, send)
                return
            await self._send(batch, send)
            takings = [self._attempt_at(*each) for each in batch.taken]
            if attempts := takings + attempts * batch.has_changed:
                self._offer_again(batch)
                await self.ledger.wrote(attempts[0], sender.origin, *attempts[1:])
        except LostReply:
            sender.got_no_reply = True
            raise

    async def _apply_between_points(
        self,
        batch: _Batch,
        attempts: list[Attempt],
        own: list[Command],
        send: Callable[[], Awaitable[None]],
    ) -> None:
        ledger, origin = self.ledger, batch.sender.origin
        done = await ledger.write(attempts[0], origin)
        others = [await ledger.read(each, origin) for each in attempts[1:]]
        # A message leaves nothing behind, so it is an effect as it passes.
        messages = {
            each: await ledger.read(self._attempt(each, each.keys[0], has_content=True), origin)
            for each in own
            if each.name in PUBLISHING
        }
        await self._send(batch, send)
        has_run = any(each.may_write and each.has_run for each in batch.queues)
        disposition = Disposition.COMMITTED if has_run else Disposition.REJECTED
        others += [await ledger.read(self._attempt_at(*each), origin) for each in batch.taken]
        for record in others:
            await record(disposition, None)
        for command, record in messages.items():
            await record(Disposition.APPLIED if command.has_run else Disposition.REJECTED, None)
        self._offer_again(batch)
        await done(disposition, None)

    def _meet(self, commands: Sequence[Command], sender: Sender) -> _Batch:
        for queue in self._queues:
            queue.meet(commands, sender)
        queues = {each: self.queue_behind(each, sender) for each in commands}
        for command, behind in queues.items():
            if command.may_write and not behind:
                self._roles.meet(command, sender)
        intended = {x: [(y, deed) for deed in y.intends(x)] for x, y in queues.items() if y}
        return _Batch(sender, queues, intended)

    def _is_own_write(self, command: Command, batch: _Batch) -> bool:
        """One of the program's that is work, and no queue's."""
        if batch.queues[command] or not command.may_write or command.name.startswith("FT."):
            return False
        keys = command.keys
        is_ignored = self._remains.is_ignored
        return not keys or any(self._roles.is_work(x) and not is_ignored(x) for x in keys)

    async def _send(self, batch: _Batch, send: Callable[[], Awaitable[None]]) -> None:
        """One batch at a time, so that a change is known to be its own."""
        writes = [each for each in batch.queues if each.may_write]
        is_in_doubt = bool(writes) and not any(each.always_writes for each in writes)
        async with self._turn:
            self.ledger.living(batch.sender.witness)
            for command, queue in batch.queues.items():
                if queue:
                    await queue.prepare(command)
            before = await self.server.changes() if is_in_doubt else 0
            scripted = await self._watched_in(writes)
            await send()
            for key, content in scripted.items():
                if await self.server.on(key, "DUMP") not in (None, content):
                    self._roles.was_changed_by_a_script(key)
            if any(each.has_run for each in writes) or is_in_doubt:
                batch.has_changed = not is_in_doubt or await self.server.changes() != before
            await self._note(batch)
        if batch.has_changed:
            self.waits.wake()

    async def _watched_in(self, writes: Sequence[Command]) -> dict[Key, bytes]:
        """What is in those keys of scripts whose role depends on what a script does to them."""
        keys = filter(
            self._roles.may_be_a_count,
            (x for each in writes if each.name in SCRIPTS for x in each.keys),
        )
        return {key: content for key in keys if (content := await self.server.on(key, "DUMP"))}

    async def _note(self, batch: _Batch) -> None:
        sender, ran = batch.sender, {x: y for x, y in batch.queues.items() if x.has_run}
        for command, queue in ran.items():
            self._remains.has_a_publishing_script |= command.brings_a_publishing_script
            if queue:
                await self._note_deeds(command, queue, batch)
            if command.may_write:
                await self._note_write(command, queue, batch)
        has_read = any(each.name == "XREAD" and each.reply for each in ran)
        if batch.taken or has_read or any(batch.intended.values()):
            self._roles.handled_a_job(sender.witness)
        if batch.taken or (batch.has_changed and any(self._is_own_write(x, batch) for x in ran)):
            self.waits.note_work(any(x.name in {*PUSHING, "XADD", "ZADD"} for x in ran))
        for command, queue in ran.items():
            if queue and await queue.finds_no_job(command):
                self.tell_of_poll(command, sender)
            elif not (queue or batch.has_changed):
                await self._tell_if_blocked(command, sender)

    async def _note_deeds(self, command: Command, queue: Queue, batch: _Batch) -> None:
        for _, deed in batch.intended[command]:
            if deed.method == ACK:
                queue.holders.pop(deed.job, None)
            else:
                queue.handed_in[deed.id] = deed.queue, await queue.describe(command, deed)
        for deed in await queue.note(command, batch.sender):
            batch.taken.append((queue, deed))
            if deed.manner != UNRECORDED:
                queue.holders[deed.job] = batch.sender

    async def _note_write(self, command: Command, queue: Queue | None, batch: _Batch) -> None:
        holders, roles = self._expiry.holders, self._roles
        has_changed = batch.has_changed and not command.was_turned_down
        if command.name in _FLUSHING:
            self._expiry.forget(command.db if command.name == "FLUSHDB" else None)
        self._remains.written.update(command.keys if has_changed else ())
        for key in () if command.name in PUBLISHING else command.keys:
            if queue and queue.is_a_library:
                is_held = queue.is_a_lease(key)
            elif roles.of(key) is Role.CHECKPOINT:
                continue
            else:
                if await self._expiry.written(key, command, has_changed):
                    roles.expiring.add(key)
                elif has_changed and await self.server.on(key, "EXISTS"):
                    roles.expiring.discard(key)
                is_held = has_changed and roles.is_held_after(command, key)
            if has_changed:
                holders.pop(key, None)
                holders |= {key: batch.sender} if is_held else {}

    def tell_of_poll(self, command: Command, sender: Sender) -> None:
        if not any(each.keeps_busy(sender.witness) for each in self._queues):
            self._roles.found_no_job(sender.witness)
            self.ledger.polled(sender.origin, (self.name, *command.look))

    async def _tell_if_blocked(self, command: Command, sender: Sender) -> None:
        for key in command.keys:
            if await self._expiry.is_in_the_way(key):
                self.ledger.polled(sender.origin, (self.name, key), is_blocked=True)

    def _offer_again(self, batch: _Batch) -> None:
        if ways := [deed.deliver_again for _, deed in batch.taken if deed.deliver_again]:

            async def deliver_again() -> None:
                async with self._turn:
                    for each in ways:
                        await each()
                self.waits.wake()

            self.ledger.took_job(batch.sender.origin, deliver_again)

    def _attempt_at(self, queue: Queue, deed: Deed) -> Attempt:
        facts: dict[str, JsonValue] = {"queue": queue.name, "manner": deed.manner}
        facts |= {"job": deed.id, HAS_A_GAP: deed.has_a_gap}
        return Attempt(service=self.name, method=deed.method, path=deed.queue.path, metadata=facts)

    def _attempt(self, command: Command, key: Key | None, has_content: bool = False) -> Attempt:
        content = content_of(command.words[-1]) if has_content else None
        path = key.path if key else ""
        return Attempt(service=self.name, method=command.name, path=path, content=content)

    async def next_lease(self) -> float | None:
        async with self._turn:
            leases = [x for queue in self._queues for x in await queue.leases()]
            leases += await self._expiry.leases(self._is_a_librarys)
        if (end := self.waits.next_end()) is None:
            return min(leases, default=None)
        # With nothing else to wait for, a wait ends at once, and no key is the older for it.
        return min(end, *leases) if leases else 0

    async def pass_time(self, seconds: float) -> None:
        async with self._turn:
            # A client that reads a job's result does so in real time, so that must not expire.
            await self._expiry.pass_time(seconds, self._is_a_librarys)
            for queue in self._queues:
                await queue.pass_time(seconds)
        self.waits.pass_time(seconds or self.waits.next_end() or 0)

    async def effects(self) -> list[Attempt]:
        await self._expiry.bring_back()
        return await self._remains.effects(self.server, self.ledger)

    def _is_a_librarys(self, key: Key) -> bool:
        return any(each.is_a_library and each.owns(key) for each in self._queues)
