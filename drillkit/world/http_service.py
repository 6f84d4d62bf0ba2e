"""How the HTTP stand-in behaves within one trial: routes, memory and idempotency keys."""

import json
import secrets
from collections import defaultdict
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from pydantic import JsonValue

from drillkit.records.history import Disposition
from drillkit.scenario.services import HttpService, Route
from drillkit.scenario.templates import as_text, field_of, fill

_STRIPE_KEY_LENGTH = 255
_NAMES_ITS_RESOURCE = {"PUT", "DELETE"}

Item = dict[str, JsonValue]


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Item
    body: JsonValue = None
    key: str | None = None

    @property
    def fields(self) -> Item:
        if isinstance(self.body, dict):
            return self.body
        return {} if self.body is None else {"body": self.body}

    @property
    def content(self) -> JsonValue:
        """The body, with the query as more fields named `?name`."""
        query = {f"?{name}": value for name, value in self.query.items()}
        return self.fields | query if query else self.body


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
    return request.key, *resource


class Service:
    def __init__(self, spec: HttpService) -> None:
        self._spec = spec
        self._by_key: dict[tuple[str, ...], tuple[Request, Reply]] = {}
        self._collections: defaultdict[str, dict[str, Item]] = defaultdict(dict)
        self._resource_ids: defaultdict[str, str] = defaultdict(_fresh_id)
        self._deleted: set[str] = set()

    def route_for(self, request: Request) -> Route | None:
        return self._route(request)[0]

    def read(self, request: Request) -> Reply:
        route, collection, name = self._route(request)
        if route is None:
            return Reply(200, {}, Disposition.BLIND_READ)
        if not route.remember:
            body = {} if route.reply is None else _fill(route.reply, request, _fresh_id())
            return Reply(route.status, body, Disposition.BLIND_READ)
        items = self._collections[collection]
        if name is None:
            found: list[JsonValue] = [each for each in items.values() if _fits(each, request.query)]
            return Reply(
                200, {route.envelope: found} if route.envelope else found, Disposition.READ
            )
        if name in items:
            return Reply(200, items[name], Disposition.READ)
        return _error(404, "not_found", f"nothing at {request.path}", Disposition.READ)

    def write(self, request: Request) -> Reply:
        style, scope = self._spec.idempotency, key_scope(self._spec, request)
        if not scope:
            return self._apply(request)
        if style == "stripe" and len(scope[0]) > _STRIPE_KEY_LENGTH:
            message = f"an idempotency key may have at most {_STRIPE_KEY_LENGTH} characters"
            return _error(400, "invalid_request_error", message, Disposition.REJECTED)
        if scope not in self._by_key:
            reply = self._apply(request)
            if not 400 <= reply.status < 500:
                self._by_key[scope] = request, reply
            return reply
        first, reply = self._by_key[scope]
        if first == request:
            return replace(reply, disposition=Disposition.REPLAYED)
        message = "this idempotency key was first used with other parameters"
        status = 400 if style == "stripe" else 422
        return _error(status, "idempotency_error", message, Disposition.KEY_CONFLICT)

    def _apply(self, request: Request) -> Reply:
        route, collection, name = self._route(request)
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

    def _route(self, request: Request) -> tuple[Route | None, str, str | None]:
        """The first route that fits; and where it remembers, the collection and the item's name."""
        path = request.path.rstrip("/")
        parent, _, name = path.rpartition("/")
        for route in self._spec.routes:
            fits = route.method in (None, request.method) and _matches(route.path, path)
            if fits and (
                not route.when or route.when in json.dumps(request.body, ensure_ascii=False)
            ):
                return route, path, None
            if route.remember and _matches(route.path, parent):
                return route, parent, name
        return None, path, None


def _matches(pattern: str, path: str) -> bool:
    wanted, given = pattern.rstrip("/").split("/"), path.split("/")
    return len(wanted) == len(given) and all(map(fnmatchcase, given, wanted))


def _fits(item: Item, query: Item) -> bool:
    """A parameter that names no field of the item, such as `limit`, filters nothing."""
    return all(as_text(item[name]) == wanted for name, wanted in query.items() if name in item)


def _fill(template: JsonValue, request: Request, created: str) -> JsonValue:
    return fill(template, lambda name: field_of({"id": created, "body": request.body}, name))
