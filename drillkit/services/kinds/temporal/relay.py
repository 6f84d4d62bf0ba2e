"""One gRPC server for all slots. It answers only the connections that a stand-in carries to it."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator
from typing import Any

import grpc

from drillkit.probe.frameworks.temporal import SENDER
from drillkit.services.kinds.temporal.calls import Call, Calls, Refused
from drillkit.services.kinds.temporal.messages import Method, methods
from drillkit.services.kinds.temporal.server import NO_LIMITS, Server
from drillkit.services.ledger import LostReply, NoAnswer, Origin
from drillkit.services.relay import chunks, relay

_PASSED_HEADERS = (
    "client-name",
    "client-version",
    "supported-server-versions",
    "supported-features",
)
_OPTIONS = (*NO_LIMITS, ("grpc.http2.max_ping_strikes", 0), ("grpc.so_reuseport", 0))


class Relay(grpc.GenericRpcHandler):  # type: ignore[misc]
    def __init__(self, server: Server, port: int) -> None:
        self.server, self._port = server, port
        self._connections: dict[str, tuple[Calls, Origin]] = {}

    async def carry(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, calls: Calls
    ) -> None:
        inner = await asyncio.open_connection("127.0.0.1", self._port)
        peer = "ipv4:{}:{}".format(*inner[1].get_extra_info("sockname"))
        self._connections[peer] = calls, Origin.of(writer)
        try:
            await relay(chunks(reader), inner, chunks(inner[0]), writer)
        finally:
            del self._connections[peer]

    def service(self, details: Any) -> Any:
        if method := methods().get(details.method):
            return grpc.unary_unary_rpc_method_handler(functools.partial(self._answer, method))
        return None

    async def _answer(self, method: Method, data: bytes, context: Any) -> bytes:
        if (peer := context.peer()) not in self._connections:
            await context.abort(grpc.StatusCode.UNAVAILABLE, "this connection is no trial's")
        (calls, origin), headers = self._connections[peer], dict(context.invocation_metadata())
        # A client that sets headers of its own later on drops the probe's.
        origin = origin._replace(task=origin.task or headers.get(SENDER))
        self._connections[peer] = calls, origin
        passed = tuple((name, headers[name]) for name in _PASSED_HEADERS if name in headers)
        try:
            request = method.request.FromString(data)
        except Exception:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"this is no {method.name}")
        try:
            call = Call(method, request, origin, passed, context.time_remaining())
            return bytes((await calls.answer(call)).SerializeToString())
        except grpc.aio.AioRpcError as error:  # Its details tell a client which error it is.
            status = error.code(), error.details(), tuple(error.trailing_metadata() or ())
        except Refused as refusal:
            status = grpc.StatusCode.PERMISSION_DENIED, str(refusal), ()
        except LostReply:
            status = grpc.StatusCode.UNAVAILABLE, "the reply was lost", ()
        except NoAnswer:
            await asyncio.Future()  # until the kill closes its connection
        except Exception as error:
            calls.fail(error)
            status = grpc.StatusCode.INTERNAL, "the stand-in has failed", ()
        await context.abort(*status)
        raise AssertionError


@contextlib.asynccontextmanager
async def open_relay(server: Server) -> AsyncIterator[Relay]:
    listener = grpc.aio.server(options=_OPTIONS)
    own = Relay(server, listener.add_insecure_port("127.0.0.1:0"))
    listener.add_generic_rpc_handlers([own])
    await listener.start()
    try:
        yield own
    finally:
        await listener.stop(None)
