"""The HTTP stand-in's front: from the wire to the ledger and back."""

import json
from dataclasses import replace

from aiohttp import web
from multidict import CIMultiDict
from pydantic import JsonValue

from drillkit.common.digests import digests_of
from drillkit.records.attempts import ROUTE, Attempt, Disposition
from drillkit.scenario.templates import as_text, field_of
from drillkit.services.content import fields_of, shared_body_of
from drillkit.services.headers import telling_headers
from drillkit.services.kinds.http.batches import attempts_of, items_in
from drillkit.services.kinds.http.forwarding import Forwarder
from drillkit.services.kinds.http.intent import acts_in_a_get, read_in_a_post
from drillkit.services.kinds.http.keys import HttpService
from drillkit.services.kinds.http.replies import Reply
from drillkit.services.kinds.http.request import Item, Request
from drillkit.services.kinds.http.routes import Match, Route, match
from drillkit.services.kinds.http.service import Service
from drillkit.services.kinds.http.sign_ins import SignIns
from drillkit.services.web import WebStandIn, origin_of, read_body

_READS = {"GET", "HEAD", "OPTIONS"}
_CREATED = (201, 202)
_OF_THE_BODY = {"content-length", "content-encoding", "transfer-encoding"}
_BLANK = Attempt.model_construct(service="", method="", path="")


class HttpStandIn(WebStandIn[HttpService]):
    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        ledger, origin, spec = self.site.ledger, origin_of(incoming), self.spec
        try:
            data = await read_body(incoming)
        except web.RequestPayloadError:
            return web.Response(status=400, text="the body does not match its Content-Encoding")
        request, sign_ins = self._taken_apart(incoming, data), ledger.memory("/sign-ins", SignIns)
        if holder := sign_ins.holder(request):
            request = replace(request, signed_in_as=holder)
        sent = data or incoming.rel_url.raw_query_string.encode(errors="replace")
        own_route = (found := match(spec.routes, request, sent)).route
        is_forwarded = bool(spec.forward or spec.forward_to) and not found.answers
        if not found.answers:
            found = match(spec.preset_routes, request, sent)
            operations = None if is_forwarded else self.site.backends.get(self.name)
            if operations and (documented := operations.route_for(request)):
                found = _overruled(Match(documented), found.route)
            found = _overruled(found, own_route)
        route = found.route
        guess = _guessed_read(request, route, is_forwarded)
        is_read = bool(guess) or _is_read(request, route)
        metadata: Item = {"taken_for": guess} if guess else {} if is_read else request.metadata
        if own_route and own_route.when:
            metadata[ROUTE] = spec.routes.index(own_route)
        attempt = _BLANK.with_fields(  # To validate it would copy all of its content.
            service=self.name,
            method=request.method,
            path=request.path,
            content=request.content,
            metadata=metadata,
            digests=digests_of(data) if data and not is_read else {},
            key=request.key,
            is_unanswered=is_read and not (is_forwarded or found.answers),
            counts_once=_counts_once(request, found, spec),
        )
        items = 0 if is_read else len(items_in(request, found))
        write = None if is_read else await ledger.write(attempt, origin, True, items)
        applied = write or await ledger.read(attempt, origin)
        if is_forwarded:
            forwarder = ledger.memory(
                f"{self.name}/forward", lambda: Forwarder(self.name, spec, ledger)
            )
            passing = forwarder.pass_on(incoming, data, request, is_read, applied)
            # The server behind applies it even if the sender is killed meanwhile.
            response: web.Response = await self.site.attend(passing)
        else:
            own = ledger.memory(self.name, lambda: Service(spec))
            if write:
                outcome = own.write(request, found, write.failing, attempt.counts_once)
            reply = outcome.reply if write else own.read(request, found, bool(guess))
            if write and items:
                await write.of_items(attempts_of(attempt, request, found, outcome))
            else:
                await applied(reply.disposition, reply.created)
            response = _response(reply)
        if isinstance(response.body, bytes):
            sign_ins.note(request, response.body, response.content_type)
        return response

    def _taken_apart(self, incoming: web.BaseRequest, data: bytes) -> Request:
        header, field = self.spec.idempotency_header, self.spec.idempotency_field
        query = fields_of(incoming.rel_url.raw_query_string)
        body = shared_body_of(data, incoming.headers.get("Content-Type", ""))
        key = _key_in(field, body, query) if field else incoming.headers.get(header)
        return Request(
            method=incoming.method,
            path=incoming.path,
            query=query,
            body=body,
            key=key or None,
            host=self._host_asked_for(incoming),
            headers=telling_headers(incoming.headers.items(), left_out=[header]),
            origin=f"{incoming.scheme}://{incoming.host}",
            is_for_stripe=self.spec.preset == "stripe" or "Stripe-Version" in incoming.headers,
        )

    def _host_asked_for(self, incoming: web.BaseRequest) -> str | None:
        """None for its own address, which differs from one slot to the next."""
        name, _, port = incoming.host.lower().partition(":")
        if port == str(self.port) or (name == self.site.host and not port):
            return None
        return name.rstrip(".") + ("" if port in ("", "80", "443") else f":{port}")


def _key_in(field: str, body: JsonValue, query: Item) -> str | None:
    """A form's field may have dots in its own name."""
    flat = query | body if isinstance(body, dict) else query
    key = flat.get(field, field_of(body, field))
    return None if key is None else as_text(key)


def _overruled(found: Match, own: Route | None) -> Match:
    """In what kind of request this is, by another route. The answer stays."""
    if not (own and found.route):
        return found if found.route else Match(own)
    marks = own.model_dump(include={"read", "idempotent"}, exclude_none=True)
    return found._replace(route=found.route.model_copy(update=marks))


def _counts_once(request: Request, found: Match, spec: HttpService) -> bool:
    """Where a route remembers, its word is for changes to an item, and not for making one."""
    route = found.route
    if (
        not route
        or route.idempotent is None
        or (route.remember and (found.action or not found.item))
    ):
        return request.method in spec.idempotent_methods
    return route.idempotent


def _is_read(request: Request, route: Route | None) -> bool:
    """By the scenario's word, or else by its method."""
    if route and route.read is not None:
        return route.read or (request.method in ("HEAD", "OPTIONS") and not route.method)
    return request.method in _READS and bool(
        (route and route.remember) or not acts_in_a_get(request)
    )


def _guessed_read(request: Request, route: Route | None, is_forwarded: bool) -> str | None:
    is_known = route and (route.read is not None or route.remember or route.batch)
    if is_known or (route and route.status in _CREATED):
        return None
    may_rotate = is_forwarded or bool(route and field_of(route.reply, "refresh_token"))
    return read_in_a_post(request, may_rotate)


def _response(reply: Reply) -> web.Response:
    text = as_text(reply.body) if reply.text_type else json.dumps(reply.body)
    headers = CIMultiDict(
        {"Content-Type": f"{reply.text_type or 'application/json'}; charset=utf-8"}
    )
    headers.update({x: y for x, y in reply.headers.items() if x.lower() not in _OF_THE_BODY})
    if reply.disposition is Disposition.REPLAYED:
        headers["Idempotent-Replayed"] = "true"
    return web.Response(status=reply.status, body=text.encode(errors="replace"), headers=headers)
