"""Celery, whose transport is kombu.

A worker pops a message, and then records it as unacknowledged. It looks for overdue ones only every
100 seconds by its own clock, and keeps a job with a countdown in a timer of its own. Neither wait
would notice time that passes at the service, so both are kept here.
"""

import base64
import contextlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import JsonValue

from drillkit.records.attempts import ACK, ENQUEUE, POP, TAKE, UNRECORDED
from drillkit.services.kinds.redis.commands import PUSHING, Command, Key, Sender
from drillkit.services.kinds.redis.content import content_of_a_job
from drillkit.services.kinds.redis.queues.queue import MARGIN_SECONDS, Deed, Queue

_SEPARATOR = b"\x06\x16"
_ALWAYS = re.compile(
    rb"_kombu\.|\x06\x16|celery-task(set)?-meta-|chord-unlock-|celery\.pidbox|/\d+\.celeryev"
    rb"|unacked_(index|mutex)$"
)
_BINDING = b"_kombu.binding."
_POPPING = {"BRPOP", "RPOP"}


@dataclass
class _Message:
    queue: Key
    body: dict[str, Any]
    since: float = 0
    """In the trial's time."""
    passed: float = 0
    """How far that was ahead of the clock then."""
    records: tuple[Key, Key] | None = None
    """The sorted set and the hash that have it as unacknowledged."""

    @classmethod
    def parse(cls, queue: Key, raw: bytes) -> "_Message | None":
        """None for anything but a job."""
        with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
            body = json.loads(raw) if b'"delivery_tag"' in raw else {}
            is_whole = body["properties"]["delivery_tag"] and isinstance(body["headers"], dict)
            if is_whole and b"pidbox" not in queue.name:
                return cls(queue, body)
        return None

    @property
    def tag(self) -> bytes:
        return str(self.body["properties"]["delivery_tag"]).encode()

    def moment(self, header: str) -> datetime | None:
        with contextlib.suppress(ValueError, TypeError):
            moment = datetime.fromisoformat(self.body["headers"].get(header))
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        return None

    def deed(self, method: str, **more: Any) -> Deed:
        queue = self.queue._replace(name=self.queue.name.partition(_SEPARATOR)[0])
        return Deed(method, queue, self.tag, **more)


class Celery(Queue):
    name = "Celery"
    longest_wait = 0.1  # A worker that is to exit waits for the reply.

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._keys: set[Key] = set()
        self._bindings: set[bytes] = set()
        self._keeps_records = False
        self._visibility_timeout = 3600.0
        self._index: Key | None = None
        self._taken: dict[bytes, _Message] = {}
        self._delayed: list[tuple[float, _Message]] = []

    def meet(self, commands: Sequence[Command], sender: Sender) -> None:
        for command in (each for each in commands if each.keys):
            name, key, words = command.name, command.keys[0], command.words
            if _BINDING in key.name:
                prefix = key.name.partition(_BINDING)[0]
                self._keys.add(key._replace(name=prefix + b"unacked"))
                self._bindings.update(x for x in words[2:] if name == "SADD" or _SEPARATOR in x)
            elif name in PUSHING and _Message.parse(key, words[-1]):
                self._keys.add(key)
            elif name in _POPPING and any(map(self._is_a_queue, command.keys)):
                self._keys.update(command.keys)
            elif name in ("ZADD", "HSET") and self._taken.keys() & words[2:4]:
                self._keys.add(key)  # The names of its records are settings.
                self._keeps_records = True
            elif b"unacked" in key.name and self.owns(key):
                self._keeps_records = True

    def _is_a_queue(self, key: Key) -> bool:
        # The separator is a setting too, and ends in punctuation.
        is_bound = re.compile(rb"\W%s\Z" % re.escape(key.name)).search
        return _SEPARATOR in key.name or any(map(is_bound, self._bindings))

    def owns(self, key: Key) -> bool:
        is_known = key in self._keys or _ALWAYS.search(key.name)
        return bool(is_known or (self._bindings and key.name.startswith(b"redbeat:")))

    def intends(self, command: Command) -> list[Deed]:
        if command.name in PUSHING:
            return [each.deed(ENQUEUE) for each in _messages_in(command)]
        if command.name == "ZREM":
            return [self._taken[x].deed(ACK) for x in command.words[2:] if x in self._taken]
        return []

    async def describe(self, command: Command, handing_in: Deed) -> JsonValue:
        message = next(x.body for x in _messages_in(command) if x.tag == handing_in.job)
        body = str(message.get("body")).encode()
        with contextlib.suppress(ValueError):
            body = base64.b64decode(body, validate=True)
        return {"task": message["headers"].get("task"), "body": content_of_a_job(body)}

    async def prepare(self, command: Command) -> None:
        if command.name in _POPPING:
            self.served.update(command.keys)
            await self._hand_back()

    async def note(self, command: Command, sender: Sender) -> list[Deed]:
        name, key, words = command.name, command.keys[0], command.words
        if name in PUSHING:
            await self._hold_back(command)
        elif name in _POPPING and command.reply:
            queue, raw = command.reply if name == "BRPOP" else (key.name, command.reply)
            return self._popped(_Message.parse(key._replace(name=queue), raw), sender)
        elif name == "ZADD" and words[-1] in self._taken:
            self._index = key
        elif name == "HSET" and self._index and (message := self._taken.get(words[2])):
            message.records = self._index, key
            return [self._taking(message)]
        elif name == "ZREM":
            for tag in words[2:]:
                self._taken.pop(tag, None)
        elif name in ("ZRANGE", "ZREVRANGEBYSCORE") and b"unacked" in key.name:
            with contextlib.suppress(ValueError):  # It asks for what is older than the timeout.
                if (before := float(words[2])) > 0:
                    self._visibility_timeout = self._expiry.now - self._expiry.passed - before
        return []

    def _popped(self, message: _Message | None, sender: Sender) -> list[Deed]:
        if not message:
            return []
        message.since, message.passed = self._expiry.now, self._expiry.passed
        self._taken[message.tag] = message
        if not self._keeps_records:  # `ack_emulation` is off.
            return [self._taking(message)._replace(manner=UNRECORDED)]
        self.holders[message.tag] = sender
        return [message.deed(POP)] * self._drills_gaps

    def _taking(self, message: _Message) -> Deed:
        has_a_gap = bool(message.records)
        return message.deed(TAKE, deliver_again=lambda: self._push(message), has_a_gap=has_a_gap)

    async def finds_no_job(self, command: Command) -> bool:
        is_for_jobs = command.name in _POPPING and b"pidbox" not in command.keys[0].name
        return is_for_jobs and not command.reply

    async def leases(self) -> list[float]:
        moments = [due for due, _ in self._delayed]
        moments += [x.since + self._visibility_timeout for x in self._abandoned() if x.records]
        return [max(0, each - self._expiry.now) + MARGIN_SECONDS for each in moments]

    async def pass_time(self, seconds: float) -> None:
        for message in self._abandoned()[::-1]:
            is_overdue = message.since + self._visibility_timeout <= self._expiry.now
            if message.records and is_overdue:
                index, unacked = message.records
                del self._taken[message.tag], self.holders[message.tag]
                await self._server.on(index, "ZREM", message.tag)
                if await self._server.on(unacked, "HDEL", message.tag):
                    await self._push(message)
        await self._hand_back()

    def _abandoned(self) -> list[_Message]:
        return [
            x for tag, x in self._taken.items() if tag in self.holders and self._is_abandoned(tag)
        ]

    async def _hold_back(self, command: Command) -> None:
        expiry = self._expiry
        for raw in command.words[2:]:
            message = _Message.parse(command.keys[0], raw)
            eta = message and message.moment("eta")
            if message and eta and (due := eta.timestamp() + expiry.passed) > expiry.now:
                message.passed = expiry.passed
                await self._server.on(message.queue, "LREM", 1, raw)
                self._delayed.append((due, message))

    async def _hand_back(self) -> None:
        for entry in sorted(self._delayed, key=lambda each: each[0]):
            if entry[0] <= self._expiry.now:
                self._delayed.remove(entry)
                await self._push(entry[1], is_new=True)
        # Unless that gap is drilled, a kill that falls into it counts as coming just before it.
        for message in self._abandoned():
            if not message.records:
                del self._taken[message.tag], self.holders[message.tag]
                if not self._drills_gaps:
                    await self._server.on(message.queue, "RPUSH", json.dumps(message.body))

    async def _push(self, message: _Message, is_new: bool = False) -> None:
        """As kombu does, and with its times as much earlier as time has passed."""
        headers, earlier = message.body["headers"], self._expiry.passed - message.passed
        for name in ("eta", "expires"):
            if moment := message.moment(name):
                headers[name] = (moment - timedelta(seconds=earlier)).isoformat()
        message.passed = self._expiry.passed
        if not is_new:
            headers["redelivered"] = True
            message.body["properties"].setdefault("delivery_info", {})["redelivered"] = True
        await self._server.on(
            message.queue, "LPUSH" if is_new else "RPUSH", json.dumps(message.body)
        )


def _messages_in(push: Command) -> list[_Message]:
    return [x for raw in push.words[2:] if (x := _Message.parse(push.keys[0], raw))]
