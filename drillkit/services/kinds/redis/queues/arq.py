"""arq. A job stays in its queue, a sorted set, while a key that expires says who runs it."""

import functools
import re
import time
from collections.abc import Sequence
from typing import Any

from pydantic import JsonValue

from drillkit.records.attempts import ACK, ENQUEUE, TAKE
from drillkit.services.kinds.redis.commands import Command, Key, Sender
from drillkit.services.kinds.redis.content import content_of_a_job
from drillkit.services.kinds.redis.queues.queue import MARGIN_SECONDS, Deed, Queue
from drillkit.services.kinds.redis.wire import pairs

_JOB, _IN_PROGRESS = b"arq:job:", b"arq:in-progress:"
_OWN = re.compile(rb"arq:(job:|in-progress:|result:|retry:|abort\Z|queue\Z)")
_SETTING = ("SET", "PSETEX")
_DAY_MS = 86_400_000


class Arq(Queue):
    name = "arq"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._queues: set[Key] = set()
        self._health: set[Key] = set()
        self._queue_of: dict[bytes, Key] = {}

    def meet(self, commands: Sequence[Command], sender: Sender) -> None:
        stores_a_job = any(key.name.startswith(_JOB) for each in commands for key in each.keys)
        # A job may ask a sorted set of its own for what is due, in the very same words.
        is_its_worker = sender.may_be_a_worker and bool(self._health)
        for command in (each for each in commands if each.keys):
            name, key = command.name, command.keys[0]
            if name in _SETTING and any(b" j_complete=" in each for each in command.words[2:]):
                self._health.add(key)
            # The name of a queue is a setting.
            elif (name == "ZADD" and stores_a_job) or (
                _is_a_look(command) and (is_its_worker or self.owns(key))
            ):
                self._queues.add(key)

    def owns(self, key: Key) -> bool:
        return key in self._queues or key in self._health or bool(_OWN.match(key.name))

    def is_a_lease(self, key: Key) -> bool:
        return key.name.startswith(_IN_PROGRESS)

    def intends(self, command: Command) -> list[Deed]:
        if command.name == "ZADD" and (queue := command.keys[0]) in self._queues:
            self._queue_of[command.words[-1]] = queue
            return [Deed(ENQUEUE, queue, command.words[-1])]
        ends = command.name in ("DEL", "PEXPIRE")
        return [Deed(ACK, self._queue_of[job], job) for job in self._jobs_in(command) if ends]

    async def describe(self, command: Command, handing_in: Deed) -> JsonValue:
        record = handing_in.queue._replace(name=_JOB + handing_in.job)
        return content_of_a_job(await self._server.on(record, "GET") or b"")

    async def note(self, command: Command, sender: Sender) -> list[Deed]:
        if _is_a_look(command):
            self.served.add(command.keys[0])
            self._queue_of |= dict.fromkeys(command.reply, command.keys[0])
        if command.name not in _SETTING:
            return []
        deeds = []
        for job in self._jobs_in(command):
            queue = self._queue_of[job]
            content = await self._server.on(queue._replace(name=_JOB + job), "GET")
            again = functools.partial(self._push, queue, job, content or b"")
            deeds.append(Deed(TAKE, queue, job, deliver_again=again))
        return deeds

    def _jobs_in(self, command: Command) -> list[bytes]:
        jobs = (x.name.removeprefix(_IN_PROGRESS) for x in command.keys if self.is_a_lease(x))
        return [job for job in jobs if job in self._queue_of]

    async def _push(self, queue: Key, job: bytes, content: bytes) -> None:
        await self._server.on(queue._replace(name=_JOB + job), "PSETEX", _DAY_MS, content)
        await self._server.on(queue, "ZADD", int(time.time() * 1000), job)

    async def finds_no_job(self, command: Command) -> bool:
        if not _is_a_look(command):
            return False
        leases = (command.keys[0]._replace(name=_IN_PROGRESS + job) for job in command.reply)
        return all([await self._server.on(each, "EXISTS") for each in leases])

    async def leases(self) -> list[float]:
        return [left / 1000 + MARGIN_SECONDS for *_, left in await self._deferred()]

    async def pass_time(self, seconds: float) -> None:
        for queue, job, left in await self._deferred():
            await self._server.on(queue, "ZINCRBY", -int(min(left, seconds * 1000)), job)

    async def _deferred(self) -> list[tuple[Key, bytes, float]]:
        now = int(time.time() * 1000)
        return [
            (queue, job, float(due) - now)
            for queue in list(self._queues)
            for job, due in pairs(
                await self._server.on(queue, "ZRANGEBYSCORE", f"({now}", "+inf", "WITHSCORES")
            )
        ]


def _is_a_look(command: Command) -> bool:
    words = command.words
    return (
        command.name == "ZRANGEBYSCORE"
        and words[2] == b"-inf"
        and len(words) == 7
        and (len(words[3]) == len(str(int(time.time() * 1000))))
    )
