"""The MCP stand-in's front: from both transports to the ledger and back."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path, PurePath

from aiohttp import web
from pydantic import JsonValue

from drillkit.common.limits import MAX_BODY_BYTES
from drillkit.probe.frameworks.mcp.calls import key_of
from drillkit.records.attempts import CALL, Attempt, Disposition
from drillkit.services.headers import telling_headers
from drillkit.services.kinds.mcp.keys import McpService
from drillkit.services.kinds.mcp.tools import Arguments, Result, Tools, key_in
from drillkit.services.ledger import Ledger, Origin
from drillkit.services.web import WebStandIn, origin_of, read_body

_OF_THE_PROTOCOL = ("mcp-", "accept", "content-type")
_BRIDGE = '''\
#!/usr/bin/env python3
"""Joins its standard streams to a stand-in for an MCP server."""
import os, socket, threading

def send():
    while data := os.read(0, 65536):
        server.sendall(data)
    os._exit(0)

server = socket.create_connection({address!r})
threading.Thread(target=send, daemon=True).start()
with open(1, "wb") as output:
    while data := server.recv(65536):
        output.write(data)
        output.flush()
os._exit(1)
'''


class McpStandIn(WebStandIn[McpService]):
    async def start(self, workspace: PurePath) -> dict[str, str]:
        self._stdio_port = self.site.listen_for_streams(self._talk, MAX_BODY_BYTES)
        return await super().start(workspace) | {"command": str(self._bridge_for(workspace))}

    def _bridge_for(self, workspace: PurePath) -> PurePath:
        """In the folder that outlasts every kill."""
        return workspace.parent / "kept" / f"mcp-{self.name}"

    @contextlib.asynccontextmanager
    async def trial(self, ledger: Ledger, workspace: Path) -> AsyncIterator[None]:
        bridge = Path(self._bridge_for(workspace))
        bridge.write_text(_BRIDGE.format(address=(self.site.host, self._stdio_port)))
        bridge.chmod(0o755)
        yield

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        from drillkit.services.kinds.mcp.protocol import Session

        if incoming.method == "GET":  # It asks for a stream of the server's own, which never ends.
            return web.Response(status=405, headers={"Allow": "POST"})
        headers = telling_headers(incoming.headers.items())
        own = {x: value for x, value in headers.items() if not x.startswith(_OF_THE_PROTOCOL)}
        caller = Caller(self, origin_of(incoming), {"headers": own} if own else {})
        return await Session(caller).over_http(incoming, await read_body(incoming))

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        from drillkit.services.kinds.mcp.protocol import Session

        await Session(Caller(self, Origin.of(writer), {})).over_streams(reader, writer)


class Caller:
    """What one request over HTTP, or one connection of the bridge, does to the ledger."""

    def __init__(
        self, stand_in: McpStandIn, origin: Origin, metadata: dict[str, JsonValue]
    ) -> None:
        self.name, self.tools = stand_in.name, stand_in.spec.tools
        self._ledger = stand_in.site.ledger
        self._origin, self._metadata = origin, metadata

    async def list_tools(self) -> None:
        attempt = Attempt(service=self.name, method="LIST", path="/tools")
        await (await self._ledger.read(attempt, self._origin))(Disposition.READ, None)

    async def call(self, name: str, arguments: Arguments) -> Result:
        """A server goes on with a call that its client has given up."""
        return await asyncio.shield(self._call(name, arguments))

    async def _call(self, name: str, arguments: Arguments) -> Result:
        ledger, origin = self._ledger, self._origin
        if not (tool := self.tools.get(name)):
            ledger.refuse(f"the tool {name} on {self.name}")
            return Result(f"unknown tool: {name}", Disposition.REJECTED)
        attempt = Attempt(
            service=self.name,
            method=CALL,
            path=f"/{name}",
            content=arguments,
            metadata={} if tool.is_a_read else self._metadata,
            key=key_in(tool, arguments),
            counts_once=tool.idempotent,
            is_unanswered=tool.read and not tool.lists and tool.reply is None,
        )
        # All tasks may share one connection, so the client's probe names a call by its content.
        origin = origin._replace(task=origin.task or key_of(name, arguments))
        done = await (
            ledger.read(attempt, origin)
            if tool.is_a_read
            else ledger.write(attempt, origin, can_be_late=True)
        )
        result = ledger.memory(self.name, Tools).call(name, tool, arguments)
        await done(result.disposition, result.created)
        return result
