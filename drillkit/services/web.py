"""What every stand-in that speaks HTTP builds on."""

import functools
import logging
from collections.abc import Awaitable, Callable
from pathlib import PurePath

from aiohttp import BasicAuth, web

from drillkit.common.limits import MAX_HEADER_BYTES, MAX_HEADERS
from drillkit.services.bodies import read_whole, unpacked
from drillkit.services.kind import Keys, StandIn
from drillkit.services.ledger import Origin
from drillkit.services.site import Site

# aiohttp quotes a malformed request in its log, secrets and all.
_UNHEARD = logging.Logger("drillkit.unheard", logging.CRITICAL)

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


def http_server(site: Site, handler: Handler) -> web.Server:
    async def serve(request: web.BaseRequest) -> web.StreamResponse:
        answer = functools.partial(handler, request)
        response: web.StreamResponse = await site.serve(answer, request.transport)
        return response

    return web.Server(
        serve,
        access_log=None,
        logger=_UNHEARD,
        auto_decompress=False,  # An object store keeps a body as it was sent.
        # What a real server would take must not be turned away here unseen.
        max_line_size=MAX_HEADER_BYTES,
        max_field_size=MAX_HEADER_BYTES,
        max_headers=MAX_HEADERS,
    )


class WebStandIn(StandIn[Keys]):
    """A stand-in that speaks HTTP, at its own port or through the proxy."""

    port = 0

    async def start(self, workspace: PurePath) -> dict[str, str]:
        host, self.port = self.site.host, self.site.listen(http_server(self.site, self.answer))
        return {"url": f"http://{host}:{self.port}", "host": host, "port": str(self.port)}

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        """Takes each request, and tells the ledger of it."""
        raise NotImplementedError


async def read_as_sent(request: web.BaseRequest) -> bytes:
    if request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    return await read_whole(request.content, _whose(request))


async def read_body(request: web.BaseRequest) -> bytes:
    """Without its Content-Encoding. Raises RequestPayloadError for one that does not match it."""
    encoding = request.headers.get("Content-Encoding", "").lower()
    return unpacked(await read_as_sent(request), encoding, _whose(request))


def _whose(request: web.BaseRequest) -> str:
    return f"the target's {request.method} {request.path}"


def origin_of(request: web.BaseRequest) -> Origin:
    origin = Origin.of(request)
    if not (header := request.headers.get("Proxy-Authorization")):
        return origin
    try:
        login = BasicAuth.decode(header).login
        return origin._replace(task=bytes.fromhex(login).decode())
    except ValueError:
        return origin
