"""How the HTTP stand-in behaves within one trial: replies, memory and idempotency keys."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pydantic import JsonValue

from drillkit.records.attempts import Disposition
from drillkit.services.headers import account_in
from drillkit.services.kinds.http.batches import Batches, Outcome, items_in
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
        self._by_key: dict[tuple[str, ...], tuple[Request, Outcome]] = {}
        self._batches = Batches(self._apply)
        self._store = Store()
        self._resources: defaultdict[str, Fresh] = defaultdict(Fresh)

    def read(self, request: Request, match: Match, is_a_guess: bool) -> Reply:
        """A guess changes what is recorded, and not the reply that a POST gets."""
        if collection := self._store.collection(request, match):
            return collection.read()
        usual: JsonValue = {"id": "${id}"} if is_a_guess else {}
        return Filler(request, Fresh()).reply(match.route, usual, Disposition.BLIND_READ)

    def write(
        self, request: Request, match: Match, failing: Sequence[int], counts_once: bool
    ) -> Outcome:
        """`failing` are the numbers of those items of a batch that are to fail."""
        style, scope = self._spec.idempotency, key_scope(self._spec, request)
        items = items_in(request, match)

        def unapplied(reply: Reply) -> Outcome:
            return Outcome(reply, [reply] * len(items))

        if scope and style == "stripe" and len(scope[0]) > _STRIPE_KEY_LENGTH:
            message = f"an idempotency key may have at most {_STRIPE_KEY_LENGTH} characters"
            return unapplied(error(400, "invalid_request_error", message, Disposition.REJECTED))
        first, earlier = self._by_key.get(scope, (request, None))
        if first != request:
            message = "this idempotency key was first used with other parameters"
            status = 400 if style == "stripe" else 422
            return unapplied(error(status, "idempotency_error", message, Disposition.KEY_CONFLICT))
        # A batch that failed with an error goes on where it stopped.
        if earlier and not (items and earlier.reply.status >= 400):
            return unapplied(replace(earlier.reply, disposition=Disposition.REPLAYED))
        if items:
            done = earlier.items if earlier else ()
            outcome = self._batches.write(request, match, failing, done, counts_once)
        else:
            outcome = Outcome(self._apply(request, match), ())
        if scope and (items or not 400 <= outcome.reply.status < 500):
            self._by_key[scope] = request, outcome
        return outcome

    def _apply(self, request: Request, match: Match) -> Reply:
        if collection := self._store.collection(request, match):
            return collection.write()
        fresh = self._resources[request.path] if request.method in _NAMES_ITS_RESOURCE else Fresh()
        reply = Filler(request, fresh).reply(match.route, {"id": "${id}"}, Disposition.APPLIED)
        if reply.status >= 400:
            return replace(reply, disposition=Disposition.REJECTED)
        return replace(reply, created=fresh.created)
