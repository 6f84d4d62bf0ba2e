"""Tells the keys that only serve a program from those that are its effects.

Each rule asks for more than a name, since a key that is wrongly left out hides damage.
"""

import re
from collections import defaultdict
from enum import StrEnum

from drillkit.services.kinds.redis.commands import SCRIPTS, Command, Key, Sender
from drillkit.services.kinds.redis.expiry import NAMED_LIKE_A_LOCK
from drillkit.services.ledger import Witness


class Role(StrEnum):
    CHECKPOINT = "checkpoints"
    CACHE = "a cache"
    LOCK = "a lock or a mark that expires"
    HEARTBEAT = "a heartbeat"


def _word(choices: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"(?<![a-z])(%s)(?![a-z])" % choices, re.IGNORECASE)


_OF_A_CACHE = _word(rb"caches?|cached|llmcache|embedcache")
_OF_A_HEARTBEAT = _word(rb"heartbeats?|alive|liveness|healthcheck")
_OF_LANGGRAPH = re.compile(rb"(checkpoint(_write|_blob|_latest)?|write_keys_zset|store_vectors):")
_TOKEN = re.compile(rb"[^\s{\[]{1,100}")
_SETTING = {"SET", "SETEX", "PSETEX"}
_RENEWING = {"EXPIRE", "PEXPIRE", "EXPIREAT", "PEXPIREAT", "GETEX"}
_RELEASING = {"DEL", "UNLINK", "GETDEL"}
_REPLACING = {*_SETTING, *_RENEWING, "HSET", "HMSET", "ZADD"}


class Roles:
    def __init__(self) -> None:
        self.expiring: set[Key] = set()
        self._checkpoints: set[Key] = set()
        self._has_langgraph = False
        self._locks: set[Key] = set()
        self._not_locks: set[Key] = set()
        self._added_to: set[Key] = set()
        self._beats: set[Key] = set()
        self._replaced: defaultdict[Witness, set[Key]] = defaultdict(set)
        self._replaced_while_idle: dict[Witness, set[Key]] = {}

    def of(self, key: Key) -> Role | None:
        if key in self._checkpoints or (self._has_langgraph and _OF_LANGGRAPH.match(key.name)):
            return Role.CHECKPOINT
        if key.name.startswith(b"langgraph:cache:"):
            return Role.CACHE
        if key not in self.expiring or key in self._added_to:
            return None
        if key in self._locks and key not in self._not_locks:
            return Role.LOCK
        if key in self._beats or _OF_A_HEARTBEAT.search(key.name):
            return Role.HEARTBEAT
        return Role.CACHE if _OF_A_CACHE.search(key.name) else None

    def is_work(self, key: Key) -> bool:
        """A checkpoint has its framework's points, and heartbeats never end."""
        return key not in self._beats and self.of(key) not in (Role.CHECKPOINT, Role.HEARTBEAT)

    def may_be_a_count(self, key: Key) -> bool:
        """It is left out so far. A lock may count its own holds."""
        return self.of(key) in (Role.LOCK, Role.CACHE) and not NAMED_LIKE_A_LOCK.search(key.name)

    def was_changed_by_a_script(self, key: Key) -> None:
        self._locks.discard(key)
        self._added_to.add(key)

    def meet(self, command: Command, sender: Sender) -> None:
        """Before a write."""
        if command.name == "FT.CREATE" and any(map(_OF_LANGGRAPH.fullmatch, command.words)):
            self._has_langgraph = True
        if sender.witness.is_saving(sender.origin):
            self._checkpoints.update(command.keys)
        elif command.name in _REPLACING and sender.may_be_a_worker:
            # It comes again with nothing in between but a look for a job.
            self._beats |= self._replaced_while_idle.get(sender.witness, set()) & {*command.keys}
            self._replaced[sender.witness].update(command.keys)

    def found_no_job(self, witness: Witness) -> None:
        self._replaced_while_idle[witness] = self._replaced[witness].copy()

    def handled_a_job(self, witness: Witness) -> None:
        self._replaced.pop(witness, None)
        self._replaced_while_idle.pop(witness, None)

    def is_held_after(self, command: Command, key: Key) -> bool:
        """Whether a write that has changed something leaves its sender with a lock."""
        name = command.name
        if name in _RELEASING:
            return False
        if _takes_a_lock(command, key):
            self._locks.add(key)
            return True
        if name in _RENEWING | SCRIPTS:
            return key in self._locks
        self._not_locks.add(key)
        if name not in _REPLACING:
            self._added_to.add(key)
        return False


def _takes_a_lock(command: Command, key: Key) -> bool:
    """It takes two of three signs: a condition, a name and a token."""
    name, is_named_so = command.name, bool(NAMED_LIKE_A_LOCK.search(key.name))
    if name not in {*_SETTING, "SETNX"}:
        return name in SCRIPTS and is_named_so
    is_conditional = name == "SETNX" or (name == "SET" and command.has(b"NX"))
    value = command.words[2 if name == "SET" else -1]
    return sum((is_conditional, is_named_so, bool(_TOKEN.fullmatch(value)))) >= 2
