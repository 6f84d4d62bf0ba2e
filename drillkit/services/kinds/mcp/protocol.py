"""Has the SDK's server answer a client. Only this module imports the SDK."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Coroutine
from typing import Any, TypeVar

import anyio
from aiohttp import web
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.message import SessionMessage

from drillkit.common.limits import MAX_BODY_BYTES
from drillkit.probe.frameworks.mcp.calls import STAND_IN
from drillkit.scenario.templates import as_text
from drillkit.services.kinds.mcp.stand_in import Caller

T = TypeVar("T")

# The SDK quotes a malformed message in its log, secrets and all.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Session:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._server = Server(
            caller.name, version=STAND_IN, on_list_tools=self._list, on_call_tool=self._call
        )

    async def over_http(self, request: web.BaseRequest, body: bytes) -> web.Response:
        """With no session, so that no client finds its own gone after a kill."""
        headers = [(name.lower(), value) for name, value in request.raw_headers]
        scope = {"type": "http", "method": request.method, "path": request.path, "headers": headers}
        sent: list[Any] = []
        unread: asyncio.Queue[dict[str, object]] = asyncio.Queue()
        unread.put_nowait({"type": "http.request", "body": body})

        async def send(message: Any) -> None:
            sent.append(message)

        async def serve() -> None:
            manager = StreamableHTTPSessionManager(
                self._server,
                json_response=True,
                stateless=True,
                max_request_body_size=MAX_BODY_BYTES,
            )
            async with manager.run():
                await manager.handle_request(scope | {"query_string": b""}, unread.get, send)

        await self._until_it_fails(serve())
        start, *parts = sent
        return web.Response(
            status=start["status"],
            headers={name.decode(): value.decode() for name, value in start["headers"]},
            body=b"".join(each.get("body", b"") for each in parts),
        )

    async def over_streams(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        """One message a line, as over stdio."""
        to_server, incoming = anyio.create_memory_object_stream[Any]()
        outgoing, from_server = anyio.create_memory_object_stream[Any]()

        async def read() -> None:
            with to_server, contextlib.suppress(ConnectionError):
                async for line in reader:
                    await to_server.send(_parsed(line))

        async def write() -> None:
            with from_server:
                async for each in from_server:
                    text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
                    writer.write(text.encode() + b"\n")

        async def serve() -> None:
            async with anyio.create_task_group() as group:
                group.start_soon(read)
                group.start_soon(write)
                options = self._server.create_initialization_options()
                with incoming, outgoing:
                    await self._server.run(incoming, outgoing, options)

        await self._until_it_fails(serve())

    async def _list(self, context: Any, params: Any) -> Any:
        await self._unanswered_if_it_fails(self._caller.list_tools())
        tools = [
            types.Tool(
                name=name,
                description=tool.description or name.replace("_", " "),
                input_schema=tool.input_schema,
                annotations=types.ToolAnnotations(
                    read_only_hint=tool.is_a_read, idempotent_hint=tool.idempotent
                ),
            )
            for name, tool in self._caller.tools.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(self, context: Any, params: Any) -> Any:
        calling = self._caller.call(params.name, params.arguments or {})
        result = await self._unanswered_if_it_fails(calling)
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=as_text(result.value))],
            is_error=result.is_an_error,
            **({"structured_content": result.value} if isinstance(result.value, dict) else {}),
        )

    async def _unanswered_if_it_fails(self, work: Awaitable[T]) -> T:
        """The SDK would turn an exception into a reply, and one who is to be killed gets none."""
        try:
            return await work
        except Exception as error:
            if not self._failure.done():
                self._failure.set_result(error)
            await anyio.sleep_forever()
            raise

    async def _until_it_fails(self, serve: Coroutine[Any, Any, None]) -> None:
        serving = asyncio.create_task(serve)
        either: list[asyncio.Future[Any]] = [serving, self._failure]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            serving.cancel()
            await asyncio.wait([serving])
        if self._failure.done():
            raise self._failure.result()
        serving.result()


def _parsed(line: bytes) -> object:
    try:
        return SessionMessage(types.jsonrpc_message_adapter.validate_json(line, by_name=False))
    except ValueError as error:
        return error
