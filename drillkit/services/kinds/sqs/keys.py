"""The keys of an `sqs` service, and its advice."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from drillkit.common.regions import AWS_REGIONS
from drillkit.records.advice import STABLE, Advice
from drillkit.records.attempts import Attempt
from drillkit.scenario.keys.services import Described, Service
from drillkit.scenario.mistakes import unknown
from drillkit.scenario.section import Section
from drillkit.scenario.values import Duration, Many
from drillkit.services.aws.keys import AwsService

STATE, HIDDEN, DEAD = "state", "received, and not deleted", "moved here as a dead letter"
"""In the metadata of a message that is left."""

_FORGOTTEN = Advice(
    "The resume sent the message again after more than five minutes, for which a FIFO queue "
    "remembers a deduplication id.",
    "Keep the visibility timeout of the job that sends it below that, or let its consumers tell "
    "repeats apart and declare `delivery: at-least-once`.",
)
_BY_STATE = {
    HIDDEN: Advice(
        "A message that the dead process had received was still hidden by its visibility timeout. "
        "The resume found the queue empty, and ended with that message not dealt with.",
        "Poll on until ApproximateNumberOfMessagesNotVisible is 0 too. If the next run always "
        "starts after the timeout, as under cron, give the service `resumes_late: true`.",
    ),
    DEAD: Advice(
        "After the kill, a job was received so often that it went to the dead-letter queue. A "
        "receive that ends in a crash counts too.",
        "Let the job start from what a kill can leave behind, and allow it more than one receive.",
    ),
}


class Queue(Section):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,75}(\.fifo)?$")
    visibility_timeout: Duration = Field(default=30, le=43_200)
    delay: Duration | None = Field(default=None, le=900)
    content_based_deduplication: bool = False
    dead_letters: str | None = None
    max_receives: int = Field(default=5, ge=1, le=1000)
    messages: list[JsonValue] = Field(default_factory=list)
    """That each trial starts with."""

    @property
    def is_fifo(self) -> bool:
        return self.name.endswith(".fifo")

    @model_validator(mode="after")
    def _has_keys_that_fit(self) -> Self:
        if self.content_based_deduplication and not self.is_fifo:
            raise ValueError("content_based_deduplication needs a name that ends in .fifo")
        if "max_receives" in self.model_fields_set and not self.dead_letters:
            raise ValueError("max_receives needs a queue under dead_letters")
        return self


def _by_name(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


class SqsService(AwsService):
    default_hosts = ("queue.amazonaws.com", *(f"sqs.{x}.amazonaws.com" for x in AWS_REGIONS))
    verb = "is left"
    safe_to_repeat = f"send it to a FIFO queue, with a MessageDeduplicationId {STABLE}"
    on_repeats = Advice(
        "The message was queued, but the process died before the result of {node} was stored. "
        "The resume sent it again, and a standard queue cannot tell a repeat.",
        "To make that safe, {make_safe}. If its consumers tell repeats apart, declare "
        "`delivery: at-least-once`.",
    )

    kind: Literal["sqs"]
    queues: Many[Annotated[Queue, BeforeValidator(_by_name, Queue | str)]] = ()
    resumes_late: bool = False
    """What a dead process had received is visible again at once."""

    def mistakes(self, others: Mapping[str, Service]) -> Iterator[tuple[str, str]]:
        names = [each.name for each in self.queues]
        if twice := [name for name in names if names.count(name) > 1]:
            yield "queues", f"{twice[0]} is listed twice"
        for queue in self.queues:
            rest = [name for name in names if name != queue.name]
            if (target := queue.dead_letters) and target not in rest:
                yield "queues", unknown("queue", target, rest)
            elif target and target.endswith(".fifo") != queue.is_fifo:
                yield "queues", f"either both of {queue.name} and {target} are FIFO, or neither"

    def explains(self, effect: Attempt, cause: str) -> Advice | None:
        by_state = _BY_STATE.get(str(effect.metadata.get(STATE)))
        return _FORGOTTEN if cause == "key-ignored" else by_state

    @classmethod
    def in_place_of(cls, container: Described) -> dict[str, JsonValue] | None:
        return {} if container.is_of("elasticmq", "elasticmq-native", "goaws") else None
