"""What a trial leaves at its server: the effects, and the names of all that is left out."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_KEYS
from drillkit.records.attempts import ENQUEUE, KEY, MESSAGE, TAKE, Attempt, Disposition
from drillkit.services.kinds.redis.commands import Key
from drillkit.services.kinds.redis.content import content_at
from drillkit.services.kinds.redis.keys import RedisService
from drillkit.services.kinds.redis.queues.queue import Queue
from drillkit.services.kinds.redis.roles import Role, Roles
from drillkit.services.kinds.redis.server import Server
from drillkit.services.ledger import Ledger

_OF_A_WRITE = ("life", "process", "task", "source", "at")


class Remains:
    def __init__(
        self, name: str, spec: RedisService, roles: Roles, queues: Sequence[Queue]
    ) -> None:
        self._name, self._spec, self._roles, self._queues = name, spec, roles, queues
        self.written: set[Key] = set()
        """Also those that are gone again."""
        self.has_a_publishing_script = False

    def is_ignored(self, key: Key) -> bool:
        return bool(_matching(self._spec.ignore, key)) and not _matching(self._spec.compare, key)

    async def effects(self, server: Server, ledger: Ledger) -> list[Attempt]:
        """Each key is laid at the last write to it."""
        keys = await server.keys()
        ledger.names[self._name].update(each.text for each in (*keys, *self.written))
        left_out = filter(None, map(self._why_left_out, {*keys, *self.written}))
        ledger.uncompared += sorted({f"{what} in {self._name} ({why})" for what, why in left_out})
        if self.has_a_publishing_script:
            ledger.uncompared.append(f"the messages that a script publishes in {self._name}")
        compared = [each for each in keys if not self._why_left_out(each)]
        if len(compared) > MAX_KEYS:
            raise SetupError(
                f"{self._name} has over {MAX_KEYS:,} keys, too many to compare after each trial. "
                f"Write fewer, or list some under services.{self._name}.ignore."
            )
        commits = [each for each in ledger.commits if each.service == self._name]
        last_writes, effects = {each.path: each for each in commits}, []
        for key in compared:
            write = last_writes.get(key.path)
            effect = Attempt(
                service=self._name,
                method=KEY,
                path=key.path,
                content=await content_at(server, key),
                metadata={"expires": await server.on(key, "PTTL") >= 0},
                **{name: getattr(write, name) for name in _OF_A_WRITE if write},
            )
            effects.append(effect)
        return [*self._jobs_for_others(commits), *effects]

    def _jobs_for_others(self, commits: Sequence[Attempt]) -> Iterator[Attempt]:
        """A job that no worker of the target's is going to take shows in nothing but itself."""
        taken = {each.metadata.get("job") for each in commits if each.method == TAKE}
        new = [x for x in commits if x.method == ENQUEUE and x.metadata.get("job") not in taken]
        for queue in self._queues:
            served = {each.path for each in queue.served}
            for each in (x for x in new if x.metadata.get("queue") == queue.name):
                key, content = queue.handed_in.get(str(each.metadata.get("job")), (None, None))
                if key and each.path not in served and not self.is_ignored(key):
                    effect = {"method": MESSAGE, "content": content, "metadata": {}}
                    yield each.model_copy(update=effect | {"disposition": Disposition.APPLIED})

    def _why_left_out(self, key: Key) -> tuple[str, str] | None:
        """What to call it and its like, and what they are."""
        if _matching(self._spec.compare, key):
            return None
        if pattern := _matching(self._spec.ignore, key):
            return pattern, "ignored"
        if queue := next((each for each in self._queues if each.owns(key)), None):
            return f"the keys of {queue.name}" if queue.is_a_library else key.text, "a queue"
        if role := self._roles.of(key):
            head, colon, _ = key.text.partition(":")
            is_one_of_many = colon and role in (Role.CHECKPOINT, Role.CACHE)
            return f"{head}:*" if is_one_of_many else key.text, role
        return None


def _matching(patterns: Sequence[str], key: Key) -> str | None:
    return next((each for each in patterns if fnmatchcase(key.text, each)), None)
