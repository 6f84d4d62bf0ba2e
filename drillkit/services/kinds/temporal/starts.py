"""Tells when a restarted process starts a workflow again, or gives it the one that it had."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import grpc

from drillkit.services.kinds.temporal.messages import renamed
from drillkit.services.ledger import Ledger, Witness


class Start(NamedTuple):
    witness: Witness
    request: Any
    reply: Any


class Starts:
    def __init__(self, ledger: Ledger, rejoins: bool) -> None:
        self._ledger, self._rejoins = ledger, rejoins
        self._starts: list[Start] = []
        self._rejoined: dict[str, str] = {}
        self._refused: set[str] = set()
        self._has_run_twice = False

    @property
    def has_repeated(self) -> bool:
        return self._has_run_twice or bool(self._refused)

    def note(self, request: Any) -> None:
        """Takes each request, before it is passed on."""
        if self._rejoined:
            renamed(request, "workflow_id", lambda each: self._rejoined.get(each, each))
        if hasattr(request, "execution"):  # It has dealt with a refusal, and asks for the result.
            self._refused.discard(request.execution.workflow_id)

    async def start(self, request: Any, by: Witness, send: Callable[[], Awaitable[Any]]) -> Any:
        earlier = [
            each
            for each in self._starts
            if each.request.workflow_type == request.workflow_type
            if each.witness.process == by.process and not self._ledger.is_running(each.witness)
        ]
        alike = [x for x in earlier if x.request.workflow_id == request.workflow_id]
        alike += [x for x in earlier if x.request.input == request.input]
        if self._rejoins and (first := next(iter(alike + earlier), None)):
            self._starts[self._starts.index(first)] = first._replace(witness=by)
            self._rejoined[request.workflow_id] = first.request.workflow_id
            return first.reply
        try:
            reply = await send()
        except grpc.aio.AioRpcError as error:
            if alike and error.code() is grpc.StatusCode.ALREADY_EXISTS:
                self._refused.add(request.workflow_id)
            raise
        self._has_run_twice |= bool(alike) and reply.started
        self._starts.append(Start(by, request, reply))
        return reply
