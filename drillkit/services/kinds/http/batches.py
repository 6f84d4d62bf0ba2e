"""A request to a route with `batch`: each of its items is a write of its own."""

import hashlib
import itertools
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.records.attempts import Attempt, Disposition
from drillkit.scenario.templates import as_text, field_of
from drillkit.services.kinds.http.replies import Filler, Fresh, Reply, error
from drillkit.services.kinds.http.request import Request
from drillkit.services.kinds.http.routes import Batch, Match, Route


class Outcome(NamedTuple):
    reply: Reply
    items: Sequence[Reply]
    """What became of each."""


def _batch_of(match: Match) -> tuple[Route, Batch]:
    assert match.route
    assert match.route.batch
    return match.route, match.route.batch


def items_in(request: Request, match: Match) -> list[JsonValue]:
    """Empty for a request that is no batch."""
    if not (match.route and (batch := match.route.batch)) or match.item is not None:
        return []
    items = field_of(request.body, batch.items) if batch.items else request.body
    return items if isinstance(items, list) else []


def attempts_of(whole: Attempt, request: Request, match: Match, outcome: Outcome) -> list[Attempt]:
    """Each is the request as it would be with that item alone, however the items are sent."""
    batch, attempts = _batch_of(match)[1], []
    for item, reply in zip(items_in(request, match), outcome.items, strict=True):
        key = _key_of(item, batch)
        name = json.dumps(item if key is None else key, sort_keys=True).encode()
        own = {
            "content": replace(request, body=_alone(request.body, batch.items, item)).content,
            "item": hashlib.sha256(name).hexdigest()[:16],
            "key": whole.key if key is None else key,
            "disposition": reply.disposition,
            "created": reply.created,
            "digests": {},
        }
        attempts.append(whole.model_copy(update=own))
    return attempts


class Batches:
    """Of one service, within one trial."""

    def __init__(self, apply: Callable[[Request, Match], Reply]) -> None:
        self._apply = apply
        self._by_key: dict[tuple[str | None, str, str], Reply] = {}

    def write(
        self,
        request: Request,
        match: Match,
        failing: Sequence[int],
        earlier: Sequence[Reply],
        counts_once: bool,
    ) -> Outcome:
        """`earlier` is what became of its items when it was first sent under its key."""
        route, batch = _batch_of(match)
        made: JsonValue = "${item}" if route.remember else {"id": "${id}"}
        alone = match._replace(route=Route(path=route.path, reply=made, remember=route.remember))
        replies = []
        for index, item in enumerate(items_in(request, match)):
            key = None if counts_once else _key_of(item, batch)
            scope = None if key is None else (request.host, request.path, key)
            first = earlier[index] if earlier and not _has_failed(earlier[index]) else None
            if index in failing:
                replies.append(Reply(500, None, Disposition.REJECTED))
            elif first := first or (self._by_key.get(scope) if scope else None):
                replies.append(replace(first, disposition=Disposition.REPLAYED))
            else:
                replies.append(self._apply(replace(request, body=item), alone))
                if scope:
                    self._by_key[scope] = replies[-1]
        return Outcome(_reply(request, match, replies), replies)


def _reply(request: Request, match: Match, replies: Sequence[Reply]) -> Reply:
    route, batch = _batch_of(match)
    failed = [_has_failed(each) for each in replies]
    if any(failed) and batch.failed is None:
        message = "the batch failed, and may have been applied in part"
        return error(batch.status or 500, "api_error", message, Disposition.REJECTED)
    results = []
    for index, (item, made) in enumerate(zip(items_in(request, match), replies, strict=True)):
        own = Filler(replace(request, body=item), Fresh())
        own = own.knowing(index=index, item=made.body, id=field_of(made.body, "id"))
        results.append(own.filled(batch.failed if failed[index] else batch.applied))
    filler = Filler(request, Fresh()).knowing(
        results=results,
        successes=[x for x, has_failed in zip(results, failed, strict=True) if not has_failed],
        failures=[*itertools.compress(results, failed)],
        failure_count=sum(failed),
        has_failures=any(failed),
    )
    reply = filler.reply(route, {"results": "${results}"}, Disposition.APPLIED)
    return replace(reply, status=batch.status) if any(failed) and batch.status else reply


def _has_failed(item: Reply) -> bool:
    return item.disposition is Disposition.REJECTED


def _key_of(item: JsonValue, batch: Batch) -> str | None:
    key = field_of(item, batch.key) if batch.key else None
    return None if key is None else as_text(key)


def _alone(body: JsonValue, path: str, item: JsonValue) -> JsonValue:
    if not path:
        return item
    name, _, rest = path.partition(".")
    if isinstance(body, list):
        return [_alone(x, rest, item) if str(at) == name else x for at, x in enumerate(body)]
    assert isinstance(body, dict)
    return body | {name: _alone(body[name], rest, item)}
