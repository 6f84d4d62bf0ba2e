"""The SQS stand-in: points around each send, receive and delete, and polls that end early."""

import asyncio
import base64
import contextlib
import functools
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aiohttp import web
from pydantic import JsonValue, ValidationError

from drillkit.records.attempts import ACK, MESSAGE, TAKE, Attempt, Disposition
from drillkit.services.aws.stand_in import AwsStandIn, response_of
from drillkit.services.content import content_of
from drillkit.services.headers import telling_headers
from drillkit.services.kinds.sqs.keys import DEAD, HIDDEN, STATE, Queue, SqsService
from drillkit.services.kinds.sqs.request import Request, taken_apart
from drillkit.services.ledger import STAMPS, Ledger, NoAnswer
from drillkit.services.web import origin_of, read_body

if TYPE_CHECKING:
    from drillkit.services.aws.account import Answer
    from drillkit.services.kinds.sqs.leases import Leases
    from drillkit.services.kinds.sqs.queues import Queues

_LONG_POLL_SECONDS = 0.05
_TICK_SECONDS = 0.01
_SEND = "SendMessage"
_METHODS = {"ReceiveMessage": TAKE, "DeleteMessage": ACK, "DeleteMessageBatch": ACK}


class SqsStandIn(AwsStandIn[SqsService]):
    def _state(self, ledger: Ledger) -> tuple["Queues", "Leases"]:
        from drillkit.services.kinds.sqs.leases import Leases  # slow to import
        from drillkit.services.kinds.sqs.queues import Queues

        return ledger.memory(self.name, lambda: (own := Queues(self.spec), Leases(own, ledger)))

    @contextlib.asynccontextmanager
    async def trial(self, ledger: Ledger, workspace: Path) -> AsyncIterator[None]:
        self._state(ledger)  # The first takes a second, which no client's timeout is to count.
        yield

    async def next_lease(self, ledger: Ledger) -> float | None:
        return self._state(ledger)[1].next()

    async def pass_time(self, ledger: Ledger, seconds: float) -> None:
        self._state(ledger)[1].pass_time(seconds)

    async def answer_own(self, incoming: web.BaseRequest) -> web.StreamResponse:
        ledger, origin = self.site.ledger, origin_of(incoming)
        body, (queues, leases) = await read_body(incoming), self._state(ledger)
        request, backend = taken_apart(incoming, body), queues.backend
        method = _METHODS.get(request.action, request.action)
        attempt = Attempt(service=self.name, method=method, path=f"/{request.queue}")
        if not (self.spec.queues or request.action == "CreateQueue"):
            with contextlib.suppress(ValidationError):
                queues.take_to_exist(Queue(name=request.queue))
        for message in leases.of_the_dead() if self.spec.resumes_late else ():
            message.visible_at = 0

        def call(failing: Any = ()) -> "Answer":
            backend.changes, backend.failing = [], failing
            # The URLs of queues are made from this one, and so are the same on every slot.
            url = f"https://sqs.{self.spec.region}.amazonaws.com{incoming.rel_url.raw_path_qs}"
            return self.call(queues, incoming, url, body)

        if method == TAKE:
            answer = await self._receive(incoming, request, attempt, call)
        elif request.is_read:
            read = await ledger.read(attempt, origin)
            await read(Disposition.READ, None)
            answer = call()
        else:
            write = await ledger.write(attempt, origin, can_be_late=True, items=request.items)
            answer = call(write.failing)
            parts = [
                {"disposition": outcome, "created": message.id}
                | (_described(message) if method.startswith(_SEND) else _as_a_job(message))
                for message, outcome in backend.changes
            ]
            outcome = Disposition.COMMITTED if answer.status < 400 else Disposition.REJECTED
            parts = parts or [{"disposition": outcome}]
            await write.of_items([attempt.model_copy(update=each) for each in parts])
        return response_of(answer, incoming.method)

    async def _receive(
        self,
        incoming: web.BaseRequest,
        request: Request,
        attempt: Attempt,
        call: Callable[[], "Answer"],
    ) -> "Answer":
        """A long poll ends soon, as if its time had passed, unless a message may yet come."""
        ledger, origin, began = self.site.ledger, origin_of(incoming), time.monotonic()
        (queues, leases), sender = self._state(ledger), ledger.sender(origin)
        leases.polled_by[sender].add(request.queue)
        answer, wait = call(), queues.backend.asked_to_wait
        taken = [each.message for each in queues.backend.changes]
        until = min(wait, _LONG_POLL_SECONDS)
        while not taken and answer.status < 400:
            waited, lease = time.monotonic() - began, leases.next()
            awaits_a_lease = lease is not None and waited + lease < wait
            if awaits_a_lease or leases.are_others_busy(sender):
                until = min(wait, waited + _LONG_POLL_SECONDS)
            is_over = waited >= until
            if leases.is_idle(sender) and (is_over or awaits_a_lease):
                # Like a lock, a dead process's message may be waited for within a task.
                ledger.polled(origin, (self.name, request.queue), bool(leases.of_the_dead()))
            if is_over:
                return answer
            await asyncio.sleep(_TICK_SECONDS)
            if not incoming.transport or incoming.transport.is_closing():
                raise NoAnswer
            if queues.has_a_job(request.queue) and ledger.living(sender):
                answer, taken = call(), [each.message for each in queues.backend.changes]
        if taken:
            ledger.polls.pollers.add(sender.process)  # Its silence now means work.
            leases.holders |= dict.fromkeys(taken, sender)
            ledger.took_job(origin, functools.partial(_put_back, queues, request.queue, taken))
            first, *others = (attempt.model_copy(update=_as_a_job(each)) for each in taken)
            await ledger.wrote(first, origin, *others)
        return answer

    async def final_effects(self, ledger: Ledger, template: Path, workspace: Path) -> list[Attempt]:
        """A message that was never received takes the place of its sending, for its order."""
        queues, effects = self._state(ledger)[0], []
        sends = {
            each.created: number
            for number, each in enumerate(ledger.attempts)
            if each.service == self.name and each.method.startswith(_SEND)
            if each.disposition is Disposition.COMMITTED
        }
        for name, message in queues.messages():
            effect = Attempt(service=self.name, method=MESSAGE, path=f"/{name}")
            effect = effect.model_copy(update=_described(message))
            if message.approximate_receive_count:
                state = DEAD if getattr(message, "is_dead", False) else HIDDEN
                own = {"metadata": effect.metadata | {STATE: state}, "life": ledger.turn}
                effects.append(effect.model_copy(update=own | {"at": time.time()}))
            elif (number := sends.get(message.id)) is not None:
                stamp = {x: getattr(ledger.attempts[number], x) for x in (*STAMPS, "created")}
                ledger.attempts[number] = effect.model_copy(update=stamp)
        return effects


async def _put_back(queues: "Queues", name: str, messages: list[Any]) -> None:
    for each in messages:
        queues.put_back(name, each)


def _as_a_job(message: Any) -> dict[str, Any]:
    return {"metadata": {"queue": "SQS", "job": message.id}}


def _described(message: Any) -> dict[str, Any]:
    """The fields of an attempt. Attributes are to a message what headers are to a request."""
    values = {
        name: each.get("StringValue") or base64.b64encode(each.get("BinaryValue", b"")).decode()
        for name, each in message.message_attributes.items()
    }
    told: dict[str, JsonValue] = {
        "headers": telling_headers(values.items()),
        "group": message.group_id,
    }
    return {
        "content": content_of(message.body.encode(errors="backslashreplace")),
        "metadata": {name: value for name, value in told.items() if value},
        "key": message.deduplication_id,
    }
