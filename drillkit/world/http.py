"""The HTTP stand-in's front: from the wire to the ledger and back."""

import functools
import logging
from collections.abc import Awaitable, Callable
from pathlib import PurePath

from aiohttp import BasicAuth, web

from drillkit.records.history import Attempt, Disposition
from drillkit.records.limits import MAX_HEADER_BYTES, MAX_HEADERS
from drillkit.scenario.services import HttpService
from drillkit.world.bodies import read_whole
from drillkit.world.content import body_of, fields_of
from drillkit.world.forwarding import Forwarder
from drillkit.world.http_service import Reply, Request, Service
from drillkit.world.ledger import Origin
from drillkit.world.site import Site, StandIn

_READS = {"GET", "HEAD", "OPTIONS"}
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
        # What a real server would take must not be turned away here unseen.
        max_line_size=MAX_HEADER_BYTES,
        max_field_size=MAX_HEADER_BYTES,
        max_headers=MAX_HEADERS,
    )


class WebStandIn(StandIn):
    """A stand-in that speaks HTTP, at its own port or through the proxy."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.port = 0

    async def start(self, workspace: PurePath) -> dict[str, str]:
        host, self.port = self._site.host, self._site.listen(http_server(self._site, self.answer))
        return {"url": f"http://{host}:{self.port}", "host": host, "port": str(self.port)}

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        raise NotImplementedError


class HttpStandIn(WebStandIn):
    def __init__(self, name: str, spec: HttpService, site: Site) -> None:
        super().__init__(site)
        self._name, self._spec = name, spec

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        ledger, origin, spec = self._site.ledger, origin_of(incoming), self._spec
        try:
            data = await read_body(incoming)
        except web.RequestPayloadError:
            return web.Response(status=400, text="the body does not match its Content-Encoding")
        request = Request(
            method=incoming.method,
            path=incoming.path,
            query=fields_of(incoming.rel_url.raw_query_string),
            body=body_of(data, incoming.headers.get("Content-Type", "")),
            key=incoming.headers.get(spec.idempotency_header) or None,
        )
        service = ledger.memory(self._name, lambda: Service(spec))
        route = service.route_for(request)
        is_read = request.method in _READS or bool(route and route.read)
        attempt = Attempt(
            service=self._name,
            method=request.method,
            path=request.path,
            content=request.content,
            key=request.key,
            counts_once=request.method in spec.idempotent_methods,
        )
        applied = ledger.read(attempt, origin) if is_read else await ledger.write(attempt, origin)
        if (spec.forward or spec.forward_to) and not (route and route.answers):
            forwarder = ledger.memory(
                f"{self._name}/forward", lambda: Forwarder(self._name, spec, ledger)
            )
            passing = forwarder.pass_on(incoming, data, request, is_read, applied)
            # The server behind applies it even if the sender is killed meanwhile.
            response: web.StreamResponse = await self._site.attend(passing)
            return response
        reply = service.read(request) if is_read else service.write(request)
        await applied(reply.disposition, reply.created)
        return _response(reply)


def _response(reply: Reply) -> web.Response:
    replayed = reply.disposition is Disposition.REPLAYED
    headers = {"Idempotent-Replayed": "true"} if replayed else None
    return web.json_response(reply.body, status=reply.status, headers=headers)


async def read_body(request: web.BaseRequest) -> bytes:
    """Without its Content-Encoding."""
    if request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    return await read_whole(request.content, f"the target's {request.method} {request.path}")


def origin_of(request: web.BaseRequest) -> Origin:
    port = request.get_extra_info("peername", ("", 0))[1]
    try:
        login = BasicAuth.decode(request.headers.get("Proxy-Authorization", "")).login
        return Origin(port, bytes.fromhex(login).decode())
    except ValueError:
        return Origin(port)
