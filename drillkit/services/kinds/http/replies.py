"""A stand-in's reply, and the references that a route's templates may hold."""

import email.utils
import html
import random
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from pydantic import JsonValue

from drillkit.records.attempts import Disposition
from drillkit.scenario.templates import as_text, expand, field_of, fill
from drillkit.services.kinds.http.request import Item, Request
from drillkit.services.kinds.http.routes import Route

_EACH, _ITEMS = "$each", "${items}"
_LONG_AGO = datetime(2020, 1, 15, 10, tzinfo=UTC)
_NOT_IN_A_HEADER = re.compile(r"[\0-\x1f\x7f\ud800-\udfff]+")
_BY_THE_SYSTEM = random.SystemRandom()
_IDS: dict[str, Callable[[random.Random], JsonValue]] = {
    "id": lambda chance: f"id_{chance.randbytes(12).hex()}",
    "hex": lambda chance: chance.randbytes(16).hex(),
    "uuid": lambda chance: str(uuid.UUID(bytes=chance.randbytes(16), version=4)),
    "number": lambda chance: chance.randrange(10**8, 10**9),  # Fewer digits would be no id.
}
_TIMES: dict[str, Callable[[datetime], JsonValue]] = {
    "now": lambda now: f"{now:%Y-%m-%dT%H:%M:%SZ}",
    "now_unix": lambda now: int(now.timestamp()),
    "now_rfc2822": email.utils.format_datetime,
}


@dataclass(frozen=True)
class Reply:
    status: int
    body: JsonValue
    disposition: Disposition
    created: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    text_type: str | None = None
    """The usual content type of a body that is text, and not JSON."""


def error(status: int, kind: str, message: str, disposition: Disposition) -> Reply:
    return Reply(status, {"error": {"type": kind, "message": message}}, disposition)


class Fresh:
    """The ids and the time of one new thing. With a seed, of one that has always been there."""

    def __init__(self, seed: str | None = None) -> None:
        self._chance = _BY_THE_SYSTEM if seed is None else random.Random(ascii(seed))
        self._now = datetime.now(UTC) if seed is None else _LONG_AGO
        # A seed must give the same ids, in whichever order they are asked for.
        self._ids = {} if seed is None else {x: draw(self._chance) for x, draw in _IDS.items()}
        self._used: dict[str, None] = {}

    def get(self, name: str) -> JsonValue:
        if name == "digits":
            return as_text(self.get("number"))
        if name in _IDS:
            self._used[name] = None
            return self._id(name)
        return _TIMES[name](self._now) if name in _TIMES else None

    def _id(self, name: str) -> JsonValue:
        if name not in self._ids:
            self._ids[name] = _IDS[name](self._chance)
        return self._ids[name]

    @property
    def created(self) -> str:
        """The ids that were handed out, by which the judge knows the thing wherever it is named."""
        return " ".join(as_text(self._id(name)) for name in self._used or ["id"])


@dataclass(frozen=True)
class Filler:
    request: Request
    fresh: Fresh
    more: Item = field(default_factory=dict)

    def knowing(self, **more: JsonValue) -> "Filler":
        return replace(self, more=self.more | more)

    def filled(self, template: JsonValue) -> JsonValue:
        if isinstance(template, list):
            parts = ((self.filled(each), each == _ITEMS) for each in template)
            return [x for value, spreads in parts for x in (_many(value) if spreads else [value])]
        if not isinstance(template, dict):
            return fill(template, self._value)
        rest = {key: each for key, each in template.items() if key != _EACH}
        if _EACH in template:
            members = _many(self.filled(template[_EACH]))
            return [self.knowing(each=member).filled(rest) for member in members]
        return {key: self.filled(each) for key, each in rest.items()}

    def reply(self, route: Route | None, usual: JsonValue, disposition: Disposition) -> Reply:
        """`usual` is the template where the route gives none."""
        if not route:
            return Reply(200, self.filled(usual), disposition)
        rest = self.request.path.split("/")[route.path.count("/") :]
        return self.knowing(rest="/".join(rest))._reply(route, usual, disposition)

    def _reply(self, route: Route, usual: JsonValue, disposition: Disposition) -> Reply:
        reply = Reply(route.status, None, disposition, headers=self.headers(route))
        if route.xml is not None:
            body = expand(route.xml, lambda name: html.escape(as_text(self._value(name))))
            return replace(reply, body=body, text_type="text/xml")
        if route.text is not None:
            return replace(reply, body=self.text(route.text), text_type="text/plain")
        return replace(reply, body=self.filled(usual if route.reply is None else route.reply))

    def headers(self, route: Route) -> dict[str, str]:
        return {name: _NOT_IN_A_HEADER.sub(" ", self.text(x)) for name, x in route.headers.items()}

    def text(self, template: str) -> str:
        return expand(template, lambda name: as_text(self._value(name)))

    def _value(self, name: str) -> JsonValue:
        request, segments = self.request, self.request.path.split("/")
        body = {} if request.body is None else request.body
        known: Item = {
            "body": request.query | body if isinstance(body, dict) else body,
            "path": {str(x): segments[x] for x in range(-1, len(segments))},
            "origin": request.origin,
            "url": request.origin + request.path,
        }
        value = field_of(known | self.more, name)
        return self.fresh.get(name) if value is None else value


def _many(value: JsonValue) -> list[JsonValue]:
    return value if isinstance(value, list) else [] if value is None else [value]
