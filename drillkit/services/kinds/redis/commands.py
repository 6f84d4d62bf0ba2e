"""One command of the target's, and who sent it."""

import contextlib
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from drillkit.records.points import CLIENT, OUTSIDE
from drillkit.services.kinds.redis.wire import Error
from drillkit.services.ledger import Ledger, Origin, Witness

_NOT_RUN = Error("not run")
SCRIPTS = {"EVAL", "EVALSHA", "FCALL"}
PUBLISHING = {"PUBLISH", "SPUBLISH"}
PUSHING = {"LPUSH", "RPUSH"}
READING_STREAMS = {"XREAD", "XREADGROUP"}
_PUBLISHES = re.compile(rb"""call\s*\(\s*["']s?publish""", re.IGNORECASE)
_ALWAYS_WRITE = {
    *("SETEX", "PSETEX", "MSET", "GETSET", "APPEND", "INCR", "INCRBY", "INCRBYFLOAT", "DECR"),
    *("DECRBY", "HSET", "HMSET", "HINCRBY", "HINCRBYFLOAT", "ZINCRBY", "XADD", "JSON.SET"),
    *PUSHING,
    *PUBLISHING,
}
# Where each has its timeout.
_BLOCKING = {
    **dict.fromkeys(("BLPOP", "BRPOP", "BLMOVE", "BRPOPLPUSH", "BZPOPMIN", "BZPOPMAX"), -1),
    **dict.fromkeys(("BLMPOP", "BZMPOP"), 1),
}


class Key(NamedTuple):
    db: int
    name: bytes

    @property
    def text(self) -> str:
        return self.name.decode(errors="backslashreplace")

    @property
    def path(self) -> str:
        """A colon has a meaning of its own in places and in points."""
        return f"/db{self.db}" * bool(self.db) + "/" + self.text.replace(":", "/")


@dataclass(eq=False)
class Command:
    words: list[bytes]
    db: int = 0
    keys: tuple[Key, ...] = ()
    may_write: bool = False
    reply: Any = _NOT_RUN

    @property
    def name(self) -> str:
        return self.words[0].decode(errors="replace").upper()

    @property
    def has_run(self) -> bool:
        return not isinstance(self.reply, Error)

    @property
    def always_writes(self) -> bool:
        """Any other may turn out to change nothing, as a poll does."""
        is_plain_set = self.name == "SET" and not any(map(self.has, (b"NX", b"XX")))
        return is_plain_set or self.name in _ALWAYS_WRITE

    @property
    def was_turned_down(self) -> bool:
        is_conditional = self.name == "SET" and not (self.always_writes or self.has(b"GET"))
        return (is_conditional or self.name == "SETNX") and not self.reply

    @property
    def brings_a_publishing_script(self) -> bool:
        has_a_script = self.name in ("EVAL", "SCRIPT", "FUNCTION")
        return has_a_script and any(map(_PUBLISHES.search, self.words))

    @property
    def look(self) -> tuple[object, ...]:
        """The same for each round of a poll."""
        return self.name, *self.keys

    def has(self, option: bytes) -> bool:
        """After its key and one more argument."""
        return option in (each.upper() for each in self.words[3:])

    def index_of(self, option: bytes) -> int | None:
        """Of an option of XREAD or XREADGROUP, whose other words may be anything."""
        at = 1
        while at < len(self.words):
            if (word := self.words[at].upper()) == option:
                return at
            if word == b"STREAMS":
                break
            at += {b"GROUP": 3, b"NOACK": 1}.get(word, 2)
        return None

    @property
    def timeout_index(self) -> int | None:
        if self.name in READING_STREAMS:
            return (at := self.index_of(b"BLOCK")) and at + 1
        return _BLOCKING.get(self.name)

    @property
    def blocks_for(self) -> float | None:
        """Seconds. None also for a timeout that the server is going to turn down."""
        if (at := self.timeout_index) and self.keys:
            with contextlib.suppress(ValueError, IndexError):
                unit = 1000 if self.name in READING_STREAMS else 1
                if (seconds := float(self.words[at]) / unit) >= 0:
                    return seconds or float("inf")
        return None


class Sender:
    def __init__(self, ledger: Ledger, origin: Origin) -> None:
        """Raises NoAnswer for one that is dead, or about to be killed."""
        self._ledger, self.origin = ledger, origin
        self.witness: Witness = ledger.sender(origin)
        self.is_in_a_task = self.witness.task_behind(origin) != OUTSIDE
        self.is_the_client = self.witness.process == CLIENT
        self.got_no_reply = False

    @property
    def is_gone(self) -> bool:
        """It will never let go of what this command gave it."""
        is_dead = not self._ledger.is_running(self.witness) or self.witness.has_lost(self.origin)
        return is_dead or self.got_no_reply

    @property
    def may_be_a_worker(self) -> bool:
        return not (self.is_in_a_task or self.is_the_client)
