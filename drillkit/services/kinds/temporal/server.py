"""The dev server of a drill, and the namespace that each trial has on it."""

import contextlib
import json
import secrets
from collections.abc import AsyncIterator, Sequence
from datetime import timedelta
from typing import Any

import grpc
from temporalio.api.enums.v1 import IndexedValueType

from drillkit.services.kind import Backing
from drillkit.services.kinds.temporal.keys import TemporalService
from drillkit.services.kinds.temporal.messages import Method, method_named, renamed
from drillkit.services.programs import Needed, Program, reserved_port, run_program

IDENTITY = "drillkit"
NO_LIMITS = (("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1))

_SETTINGS = {
    "frontend.activityAPIsEnabled": True,
    "history.timerProcessorMaxTimeShift": "10ms",  # Or no timeout comes in under a second.
    "matching.numTaskqueueReadPartitions": 1,
    "matching.numTaskqueueWritePartitions": 1,
}
_CHANNEL = (
    *NO_LIMITS,
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
)
_OWN_CALL_SECONDS = 70  # The server ends its long waits before that.


class Namespace:
    def __init__(self, channel: Any, program: Program) -> None:
        self._channel, self._program = channel, program
        self.name = f"trial-{secrets.token_hex(12)}"

    async def ask(self, method: str, **fields: Any) -> Any:
        """A call of drillkit's own."""
        request = (known := method_named(method)).request(namespace=self.name, **fields)
        return await self.send(known, request, _OWN_CALL_SECONDS)

    async def ask_if_there(self, method: str, **fields: Any) -> Any:
        """None if what it is about has ended meanwhile."""
        try:
            return await self.ask(method, **fields)
        except grpc.aio.AioRpcError as error:
            if error.code() is not grpc.StatusCode.NOT_FOUND:
                raise

    async def send(
        self,
        method: Method,
        request: Any,
        seconds: float | None,
        headers: Sequence[tuple[str, str]] = (),
        known_as: str = "",
    ) -> Any:
        """`known_as` is the sender's name for the namespace, which the reply gets too."""
        if known_as:
            renamed(request, "namespace", lambda _: self.name)
        call = self._channel.unary_unary(method.path)
        try:
            data = await call(request.SerializeToString(), timeout=seconds, metadata=headers)
        except grpc.aio.AioRpcError:
            self._program.check()
            raise
        reply = method.reply.FromString(data)
        if known_as and self.name.encode() in data:
            renamed(reply, "namespace", lambda _: known_as)
            if method.name == "DescribeNamespace":
                reply.namespace_info.name = known_as
        return reply


class Server:
    def __init__(self, spec: TemporalService, channel: Any, program: Program) -> None:
        self._spec, self._channel, self._program = spec, channel, program

    async def is_ready(self) -> bool:
        with contextlib.suppress(grpc.aio.AioRpcError):
            async with self.namespace():
                return True
        return False

    @contextlib.asynccontextmanager
    async def namespace(self) -> AsyncIterator[Namespace]:
        own = Namespace(self._channel, self._program)
        await own.ask("RegisterNamespace", workflow_execution_retention_period=timedelta(days=1))
        if declared := self._spec.search_attributes:
            types = {x: _type_named(y) for x, y in declared.items()}
            await own.ask("AddSearchAttributes", search_attributes=types)
        yield own
        # The server stops its own workers for a namespace that is marked so.
        await own.ask("UpdateNamespace", update_info={"state": "NAMESPACE_STATE_DELETED"})


def _type_named(name: str) -> Any:
    return IndexedValueType.Value("INDEXED_VALUE_TYPE_" + name.replace("List", "_List").upper())


@contextlib.asynccontextmanager
async def run_server(
    name: str, spec: TemporalService, needed: Needed, backing: Backing
) -> AsyncIterator[Server]:
    """It keeps everything in memory. Its UI, which alone asks for newer versions, is off."""
    settings = [f"--dynamic-config-value={x}={json.dumps(y)}" for x, y in _SETTINGS.items()]
    with reserved_port() as port:
        argv = [needed.name, "server", "start-dev", "--headless", "--ip=127.0.0.1"]
        argv += [f"--port={port}", "--log-level=error", *settings]
        async with (
            run_program(f"the server of {name}", argv, backing.new_folder(), needed.how) as program,
            grpc.aio.insecure_channel(f"127.0.0.1:{port}", _CHANNEL) as channel,
        ):
            await program.until((server := Server(spec, channel, program)).is_ready)
            yield server
