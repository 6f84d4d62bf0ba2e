"""How the HTTP stand-in behaves within one trial: replies, memory and idempotency keys."""

from collections import defaultdict
from dataclasses import replace

from pydantic import JsonValue

from drillkit.records.history import Disposition
from drillkit.services.headers import account_in
from drillkit.services.kinds.http.keys import HttpService
from drillkit.services.kinds.http.memory import Store
from drillkit.services.kinds.http.replies import Filler, Fresh, Reply, error
from drillkit.services.kinds.http.request import Request
from drillkit.services.kinds.http.routes import Match

_STRIPE_KEY_LENGTH = 255
_NAMES_ITS_RESOURCE = {"PUT", "DELETE"}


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
        self._store = Store()
        self._resources: defaultdict[str, Fresh] = defaultdict(Fresh)

    def read(self, request: Request, match: Match, is_a_guess: bool) -> Reply:
        """A guess changes what is recorded, and not the reply that a POST gets."""
        if collection := self._store.collection(request, match):
            return collection.read()
        usual: JsonValue = {"id": "${id}"} if is_a_guess else {}
        return Filler(request, Fresh()).reply(match.route, usual, Disposition.BLIND_READ)

    def write(self, request: Request, match: Match) -> Reply:
        style, scope = self._spec.idempotency, key_scope(self._spec, request)
        if not scope:
            return self._apply(request, match)
        if style == "stripe" and len(scope[0]) > _STRIPE_KEY_LENGTH:
            message = f"an idempotency key may have at most {_STRIPE_KEY_LENGTH} characters"
            return error(400, "invalid_request_error", message, Disposition.REJECTED)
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
        return error(status, "idempotency_error", message, Disposition.KEY_CONFLICT)

    def _apply(self, request: Request, match: Match) -> Reply:
        if collection := self._store.collection(request, match):
            return collection.write()
        fresh = self._resources[request.path] if request.method in _NAMES_ITS_RESOURCE else Fresh()
        reply = Filler(request, fresh).reply(match.route, {"id": "${id}"}, Disposition.APPLIED)
        if reply.status >= 400:
            return replace(reply, disposition=Disposition.REJECTED)
        return replace(reply, created=fresh.created)
