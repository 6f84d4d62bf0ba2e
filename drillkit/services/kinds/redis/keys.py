"""The keys of a `redis` service."""

import shutil
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import JsonValue

from drillkit.common.wording import listing
from drillkit.records.advice import STABLE, Advice
from drillkit.records.history import History
from drillkit.scenario.keys.services import Described, NetworkService
from drillkit.scenario.values import Fixed, Many

USUAL_IMAGE = "redis:8"
HAS_A_GAP = "has_a_gap"
"""In the metadata of a job's taking: its queue had it nowhere for a moment."""


def server_on_the_path() -> str | None:
    return next(filter(shutil.which, ("redis-server", "valkey-server")), None)


class RedisService(NetworkService):
    usual_ports = (6379,)
    on_repeats = Advice(
        "The message had gone out, but the process died before the result of {node} was stored. "
        "The resume ran {node} again, and Redis cannot tell a repeat.",
        f"Give the message an id {STABLE}, by which its receiver skips a repeat, and declare "
        "`delivery: at-least-once`. For a job, add its worker to the drill to have that checked.",
    )
    safe_to_repeat = f"write a whole value, or a member of a set, under a key {STABLE}"

    kind: Literal["redis"]
    image: Fixed[str] | None = None
    ignore: Many[str] = ()
    compare: Many[str] = ()
    queue_gaps: bool = False

    @property
    def images(self) -> list[str]:
        return [self.image or USUAL_IMAGE] if self.image or not server_on_the_path() else []

    @property
    def globs(self) -> dict[str, tuple[str, ...]]:
        return {"ignore": self.ignore, "compare": self.compare}

    def notes(self, name: str, baselines: Sequence[History]) -> Iterator[str]:
        own = (x for each in baselines for x in each.attempts if x.service == name)
        queues = sorted({str(x.metadata["queue"]) for x in own if x.metadata.get(HAS_A_GAP)})
        if queues and not self.queue_gaps:
            yield (
                f"{listing(queues)} takes a job off its list before recording who has it, and a "
                "kill in that moment loses the job whatever its retries and acknowledgements. "
                f"That moment was not drilled; to drill it, set `queue_gaps: true` on {name}."
            )

    @classmethod
    def suggestion(cls, port: int) -> tuple[str, dict[str, JsonValue]] | None:
        return ("redis", {}) if port in cls.usual_ports else None

    @classmethod
    def in_place_of(cls, container: Described) -> dict[str, JsonValue] | None:
        has_modules = container.is_of("redis-stack", "redis-stack-server", "valkey-bundle")
        if not (has_modules or container.is_of("redis", "valkey")):
            return None
        return {"image": container.image} if has_modules or not server_on_the_path() else {}
