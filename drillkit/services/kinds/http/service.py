"""How the HTTP stand-in behaves within one trial: replies, memory and idempotency keys."""

import secrets
from collections import defaultdict
from dataclasses import dataclass, replace

from pydantic import JsonValue

from drillkit.records.history import Disposition
from drillkit.scenario.templates import as_text, field_of, fill
from drillkit.services.headers import account_in
from drillkit.services.kinds.http.keys import HttpService
from drillkit.services.kinds.http.request import Item, Request
from drillkit.services.kinds.http.routes import Match

_STRIPE_KEY_LENGTH = 255
_NAMES_ITS_RESOURCE = {"PUT", "DELETE"}


@dataclass(frozen=True)
class Reply:
    status: int
    body: JsonValue
    disposition: Disposition
    created: str | None = None


def _fresh_id() -> str:
    return "id_" + secrets.token_hex(12)


def _error(status: int, kind: str, message: str, disposition: Disposition) -> Reply:
    return Reply(status, {"error": {"type": kind, "message": message}}, disposition)


def key_scope(spec: HttpService, request: Request) -> tuple[str, ...]:
    """What makes two keys the same. Empty where a key protects nothing."""
    if spec.idempotency == "none" or request.key is None:
        return ()
    # Stripe's keys are one space for the whole account; the IETF draft's belong to a resource.
    resource = () if spec.idempotency == "stripe" else (request.method, request.path)
    holder = (f"{name}: {x}" for name, x in request.signed_in_as.items() if name != "scope")
    return request.key, request.host or "", *account_in(request.headers), *holder, *resource


class Service:
    def __init__(self, spec: HttpService) -> None:
        self._spec = spec
        self._by_key: dict[tuple[str, ...], tuple[Request, Reply]] = {}
        self._collections: defaultdict[str, dict[str, Item]] = defaultdict(dict)
        self._resource_ids: defaultdict[str, str] = defaultdict(_fresh_id)
        self._deleted: set[str] = set()

    def read(self, request: Request, match: Match, is_a_guess: bool) -> Reply:
        """A guess changes what is recorded, and not the reply that a POST gets."""
        route, collection, name = match
        if not (route and route.remember):
            created = _fresh_id()
            body: JsonValue = {"id": created} if is_a_guess else {}
            if route and route.reply is not None:
                body = _fill(route.reply, request, created)
            return Reply(route.status if route else 200, body, Disposition.BLIND_READ)
        items = self._collections[collection]
        if name is None:
            found: list[JsonValue] = [each for each in items.values() if _fits(each, request.query)]
            return Reply(
                200, {route.envelope: found} if route.envelope else found, Disposition.READ
            )
        if name in items:
            return Reply(200, items[name], Disposition.READ)
        return _error(404, "not_found", f"nothing at {request.path}", Disposition.READ)

    def write(self, request: Request, match: Match) -> Reply:
        style, scope = self._spec.idempotency, key_scope(self._spec, request)
        if not scope:
            return self._apply(request, match)
        if style == "stripe" and len(scope[0]) > _STRIPE_KEY_LENGTH:
            message = f"an idempotency key may have at most {_STRIPE_KEY_LENGTH} characters"
            return _error(400, "invalid_request_error", message, Disposition.REJECTED)
        if scope not in self._by_key:
            reply = self._apply(request, match)
            if not 400 <= reply.status < 500:
                self._by_key[scope] = request, reply
            return reply
        first, reply = self._by_key[scope]
        if first == request:
            return replace(reply, disposition=Disposition.REPLAYED)
        message = "this idempotency key was first used with other parameters"
        status = 400 if style == "stripe" else 422
        return _error(status, "idempotency_error", message, Disposition.KEY_CONFLICT)

    def _apply(self, request: Request, match: Match) -> Reply:
        route, collection, name = match
        if route and route.remember:
            return self._remember(request, self._collections[collection], name)
        named = request.method in _NAMES_ITS_RESOURCE
        created = self._resource_ids[request.path] if named else _fresh_id()
        body: JsonValue = {"id": created}
        if route and route.reply is not None:
            body = _fill(route.reply, request, created)
        if route and route.status >= 400:
            return Reply(route.status, body, Disposition.REJECTED)
        return Reply(route.status if route else 200, body, Disposition.APPLIED, created)

    def _remember(self, request: Request, items: dict[str, Item], name: str | None) -> Reply:
        if name is None:
            created = _fresh_id()
            item = {"id": created} | request.fields
            items[str(item["id"])] = item
            return Reply(200, item, Disposition.APPLIED, created)
        if request.method == "DELETE" and (name in items or request.path in self._deleted):
            items.pop(name, None)
            self._deleted.add(request.path)
            return Reply(200, {"id": name, "deleted": True}, Disposition.APPLIED)
        if request.method == "PUT":
            items[name] = {"id": name}
        elif name not in items:
            return _error(404, "not_found", f"nothing at {request.path}", Disposition.REJECTED)
        items[name] = items[name] | request.fields
        return Reply(200, items[name], Disposition.APPLIED)


def _fits(item: Item, query: Item) -> bool:
    """A parameter that names no field of the item, such as `limit`, filters nothing."""
    return all(as_text(item[name]) == wanted for name, wanted in query.items() if name in item)


def _fill(template: JsonValue, request: Request, created: str) -> JsonValue:
    return fill(template, lambda name: field_of({"id": created, "body": request.body}, name))
