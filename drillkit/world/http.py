"""The HTTP stand-in's front: from the wire to the ledger and back."""

import functools
from collections.abc import Awaitable, Callable
from pathlib import PurePath
from urllib.parse import parse_qs

from aiohttp import BasicAuth, web
from pydantic import JsonValue

from drillkit.records.history import Attempt, Disposition
from drillkit.scenario.schema import HttpService
from drillkit.world.content import content_of
from drillkit.world.http_service import Reply, Request, Service
from drillkit.world.ledger import Origin
from drillkit.world.site import Site, StandIn

_READS = {"GET", "HEAD", "OPTIONS"}

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


async def listen_for_http(site: Site, handler: Handler) -> int:
    async def serve(request: web.BaseRequest) -> web.StreamResponse:
        response: web.StreamResponse = await site.serve(functools.partial(handler, request))
        return response

    return await site.listen(web.Server(serve, access_log=None))


class WebStandIn(StandIn):
    """A stand-in that speaks HTTP, at its own port or through the proxy."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.port = 0

    async def start(self, workspace: PurePath) -> dict[str, str]:
        host, self.port = self._site.host, await listen_for_http(self._site, self.answer)
        return {"url": f"http://{host}:{self.port}", "host": host, "port": str(self.port)}

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        raise NotImplementedError


class HttpStandIn(WebStandIn):
    def __init__(self, name: str, spec: HttpService, site: Site) -> None:
        super().__init__(site)
        self._name, self._spec = name, spec

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        ledger, origin = self._site.ledger, origin_of(incoming)
        request = Request(
            method=incoming.method,
            path=incoming.path,
            query=_fields(incoming.rel_url.raw_query_string),
            body=_body(await read_body(incoming), incoming.content_type),
            key=incoming.headers.get(self._spec.idempotency_header) or None,
        )
        service = ledger.memory(self._name, lambda: Service(self._spec))
        attempt = Attempt(
            service=self._name,
            method=request.method,
            path=request.path,
            content=request.content,
            key=request.key,
            counts_once=request.method in self._spec.idempotent_methods,
        )

        def apply(attempt: Attempt) -> tuple[Attempt, Reply]:
            reply = service.write(request)
            outcome = {"disposition": reply.disposition, "created": reply.created}
            return attempt.model_copy(update=outcome), reply

        if request.method in _READS:
            reply = service.read(request)
            ledger.read(attempt.model_copy(update={"disposition": reply.disposition}), origin)
        else:
            reply = ledger.write(attempt, origin, apply)
        replayed = reply.disposition is Disposition.REPLAYED
        headers = {"Idempotent-Replayed": "true"} if replayed else None
        return web.json_response(reply.body, status=reply.status, headers=headers)


async def read_body(request: web.BaseRequest) -> bytes:
    if request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    return await request.content.read()


def origin_of(request: web.BaseRequest) -> Origin:
    port = request.get_extra_info("peername", ("", 0))[1]
    try:
        login = BasicAuth.decode(request.headers.get("Proxy-Authorization", "")).login
        return Origin(port, bytes.fromhex(login).decode())
    except ValueError:
        return Origin(port)


def _fields(encoded: str) -> dict[str, JsonValue]:
    fields = parse_qs(encoded, keep_blank_values=True)
    return {name: each[0] if len(each) == 1 else [*each] for name, each in fields.items()}


def _body(data: bytes, content_type: str) -> JsonValue:
    # JSON comes first, because `curl -d` and urllib call everything a form.
    body = content_of(data) if data else None
    if isinstance(body, str) and content_type == "application/x-www-form-urlencoded":
        return _fields(body) if "=" in body else body
    return body
