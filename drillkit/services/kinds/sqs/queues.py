"""One trial's queues: moto's, with what it lacks of SQS, and a clock that can be put forward."""

import copy
import json
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from moto.sqs.models import SQSBackend

from drillkit.records.attempts import Disposition
from drillkit.scenario.templates import as_text
from drillkit.services.aws.account import ACCOUNT_ID, Account
from drillkit.services.kinds.sqs.keys import Queue, SqsService

_DEDUPLICATION_SECONDS = 300
_FAILURE = {"SenderFault": False, "Code": "InternalError", "Message": "Try again."}

Message = Any
"""moto's."""


class Change(NamedTuple):
    message: Message
    disposition: Disposition = Disposition.COMMITTED


class Backend(SQSBackend):  # type: ignore[misc]
    """moto calls it with what a request says, so it sees the same in either protocol."""

    def __init__(self, region: str) -> None:
        super().__init__(region, ACCOUNT_ID)
        self.changes: list[Change] = []
        """What the last request did to messages."""
        self.failing: Sequence[int] = ()
        self.asked_to_wait = 0
        self.first_sent: dict[tuple[str, ...], tuple[Message, float]] = {}
        """With the time until which it is remembered."""

    def send_message(self, queue_name: str, *args: Any, **options: Any) -> Message:
        """moto forgets a deduplication id with its message, and SQS only after five minutes."""
        queue = self.get_queue(queue_name)
        earlier, queue._messages = queue._messages, []
        try:
            message = super().send_message(queue_name, *args, **options)
        finally:
            queue._messages = earlier
        if queue.fifo_queue:
            group = message.group_id if queue.deduplication_scope == "messageGroup" else ""
            scope = queue_name, group, message.deduplication_id
            first, until = self.first_sent.get(scope, (None, 0))
            if time.time() < until:
                message.id, message.sequence_number = first.id, first.sequence_number
                self.changes.append(Change(message, Disposition.REPLAYED))
                return message
            self.first_sent[scope] = message, time.time() + _DEDUPLICATION_SECONDS
        queue._messages.append(message)
        self.changes.append(Change(message))
        return message

    def send_message_batch(self, queue_name: str, entries: dict[str, Any]) -> tuple[Any, Any]:
        failing = self.failing
        if failing and self.get_queue(queue_name).fifo_queue:  # or no retry could keep the order
            failing = range((len(entries) + 1) // 2, len(entries))
        kept = {name: x for at, (name, x) in enumerate(entries.items()) if at not in failing}
        sent, failed = super().send_message_batch(queue_name, kept)
        return sent, failed + _failures(list(entries.values()), failing)

    def receive_message(self, queue_name: str, count: int, wait: int, *args: Any) -> list[Message]:
        """It never waits. And as in SQS, a group is free again only once none of it is hidden."""
        queue, self.asked_to_wait = self.get_queue(queue_name), wait
        queue.pending_messages.difference_update([x for x in queue.pending_messages if x.visible])
        if dead := queue.dead_letter_queue:
            most = queue.redrive_policy["maxReceiveCount"]
            for message in (x for x in queue.messages if x.approximate_receive_count >= most):
                queue._messages.remove(message)
                dead._messages.append(message)
                message.is_dead = True
        taken = super().receive_message(queue_name, count, 0, *args)
        handles = {each.receipt_handle for each in taken}
        self.changes += [Change(x) for x in queue._messages if x.receipt_handle in handles]
        return list(taken)

    def delete_message(self, queue_name: str, receipt_handle: str) -> None:
        messages = self.get_queue(queue_name)._messages
        own = [each for each in messages if each.had_receipt_handle(receipt_handle)]
        super().delete_message(queue_name, receipt_handle)
        self.changes += map(Change, own)

    def delete_message_batch(self, queue_name: str, receipts: list[Any]) -> tuple[Any, Any]:
        kept = [each for at, each in enumerate(receipts) if at not in self.failing]
        deleted, failed = super().delete_message_batch(queue_name, kept)
        return deleted, failed + _failures(receipts, self.failing)


def _failures(entries: Sequence[Any], numbers: Sequence[int]) -> list[dict[str, object]]:
    return [{"Id": entries[number]["Id"], **_FAILURE} for number in numbers]


class Queues(Account):
    def __init__(self, spec: SqsService) -> None:
        super().__init__("sqs", Backend(spec.region))
        self._known: set[str] = set()
        for queue in spec.queues:
            self.take_to_exist(queue)
        with self.in_use() as backend:
            for queue in spec.queues:
                if queue.dead_letters:
                    target = backend.get_queue(queue.dead_letters).queue_arn
                    policy = {"deadLetterTargetArn": target, "maxReceiveCount": queue.max_receives}
                    backend.set_queue_attributes(queue.name, {"RedrivePolicy": json.dumps(policy)})
                for number, body in enumerate(map(as_text, queue.messages)):
                    fifo = {"group_id": "first", "deduplication_id": f"first-{number}"}
                    backend.send_message(queue.name, body, None, 0, **fifo if queue.is_fifo else {})

    def take_to_exist(self, queue: Queue) -> None:
        """Unless it has before, or the target has made it."""
        if queue.name in self._known or queue.name in self.backend.queues:
            return
        self._known.add(queue.name)
        attributes = {
            "VisibilityTimeout": max(1, queue.visibility_timeout),
            "DelaySeconds": queue.delay or 0,
            "FifoQueue": queue.is_fifo,
            "ContentBasedDeduplication": queue.content_based_deduplication,
        }
        with self.in_use() as backend:
            backend.create_queue(queue.name, **attributes)

    def messages(self) -> Iterator[tuple[str, Message]]:
        """Each with its queue's name."""
        return ((name, x) for name, queue in self.backend.queues.items() for x in queue._messages)

    def has_a_job(self, name: str) -> bool:
        if not (queue := self.backend.queues.get(name)):
            return False
        held = {x.group_id for x in queue._messages if queue.fifo_queue and not x.visible}
        return any(each.group_id not in held for each in queue.messages)

    def pass_time(self, seconds: float, is_exempt: Callable[[Message], bool]) -> None:
        """No message outlives its retention period by this."""
        for _, message in self.messages():
            if not is_exempt(message):
                message.visible_at -= seconds * 1000
                message.delayed_until -= seconds * 1000
        sent = self.backend.first_sent
        sent |= {scope: (first, until - seconds) for scope, (first, until) in sent.items()}

    def put_back(self, name: str, message: Message) -> None:
        """A copy with the same id, which no earlier receipt deletes."""
        if queue := self.backend.queues.get(name):
            again = copy.copy(message)
            again.visible_at, again.receipt_handle, again._old_receipt_handles = 0, None, []
            again.approximate_receive_count = min(1, _most_receives(queue) - 1)
            queue._messages.append(again)


def _most_receives(queue: Any) -> int:
    return int(queue.redrive_policy["maxReceiveCount"]) if queue.dead_letter_queue else 2


def seconds_hidden(message: Message) -> float:
    return max(0.0, float(max(message.visible_at, message.delayed_until)) / 1000 - time.time())
