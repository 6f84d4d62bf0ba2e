"""The keys of a route, and which of a service's routes a request takes."""

import json
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated, NamedTuple, Self
from urllib.parse import unquote_to_bytes

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, TypeAdapter, model_validator

from drillkit.scenario.section import Section
from drillkit.scenario.values import Fixed, Method, Text, UrlPath
from drillkit.services.kinds.http.request import Item, Request

_BODIES = {"reply", "text", "xml"}
_SUFFIX = ".json"


class Memory(Section):
    """How a route keeps what is written to it."""

    item: Item = Field(default_factory=dict)
    id_field: str = "id"
    assume_exists: bool = False
    actions: dict[str, Item] = Field(default_factory=dict)
    collection: str | None = None
    listing: JsonValue = None
    filter: Item = Field(default_factory=dict)
    newest_first: bool = False


class Batch(Section):
    """How a route takes a list of items, and what it says of each."""

    items: Fixed[str] = ""
    """The field of the body. With none, the body is the list."""
    key: Fixed[str] | None = None
    applied: JsonValue = "${item}"
    failed: JsonValue = None
    status: int | None = Field(None, ge=200, le=599)
    """Where some have failed."""


def _keys_of_a_flag(value: object) -> object:
    if isinstance(value, dict | Section):
        return value
    return {} if TypeAdapter(bool).validate_python(value) else None


def _header_name(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", value):
        raise ValueError(f"{value!r} is not the name of a header")
    return value


class Route(Section):
    path: Fixed[UrlPath]
    method: Method | None = None
    when: Text = ""
    status: int = Field(default=200, ge=200, le=599)
    reply: JsonValue = None
    text: Text | None = None
    xml: str | None = None
    headers: dict[Annotated[str, AfterValidator(_header_name)], Text] = Field(default_factory=dict)
    read: bool | None = None
    idempotent: bool | None = None
    remember: Annotated[Memory | None, BeforeValidator(_keys_of_a_flag, bool | Memory)] = None
    envelope: str | None = None
    batch: Annotated[Batch | None, BeforeValidator(_keys_of_a_flag, bool | Batch)] = None

    @property
    def answers(self) -> bool:
        """It does more than say what kind of request this is."""
        given = self.model_fields_set & {"status", "headers", *_BODIES}
        return bool(self.remember or self.batch or given)

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        if len(self.model_fields_set & _BODIES) > 1:
            raise ValueError("give only one of reply, text and xml")
        if self.remember and (self.method or self.status >= 300):
            raise ValueError("a route that remembers takes no method, and no status above 299")
        if self.batch and (self.read or self.status >= 300):
            raise ValueError("a route with a batch is no read, and takes no status above 299")
        if self.envelope and not self.remember:
            raise ValueError("envelope needs remember: true")
        return self


class Match(NamedTuple):
    route: Route | None = None
    collection: str = ""
    item: str | None = None
    action: str | None = None
    """These three where the route remembers."""

    @property
    def answers(self) -> bool:
        return bool(self.route and self.route.answers)


def match(routes: Sequence[Route], request: Request, sent: bytes) -> Match:
    """The first that fits. `sent` is the body as it came, or else the query."""
    path = request.path.rstrip("/")
    for route in routes:
        fits = route.method in (None, request.method) and matches(route.path, path)
        if fits and (not route.when or _holds(route.when, request, sent)):
            return Match(route, path)
        if route.remember and (found := _below(route, route.remember, path)):
            return found
    return Match()


def matches(pattern: str, path: str) -> bool:
    wanted, given = pattern.rstrip("/").split("/"), path.split("/")
    if wanted[-1] == "**":
        given = given[: len(wanted)]
    return len(wanted) == len(given) and all(map(fnmatchcase, given, wanted))


def _below(route: Route, memory: Memory, path: str) -> Match | None:
    """An item, or an action on one. Those of /Calls.json are at /Calls/ID.json."""
    parent, _, name = path.rpartition("/")
    if matches(route.path, parent):
        return Match(route, parent, name)
    if route.path.endswith(_SUFFIX) and matches(route.path, parent + _SUFFIX):
        return Match(route, parent + _SUFFIX, name.removesuffix(_SUFFIX))
    collection, _, item = parent.rpartition("/")
    is_an_action = name in memory.actions and matches(route.path, collection)
    return Match(route, collection, item, name) if is_an_action else None


def _holds(text: str, request: Request, sent: bytes) -> bool:
    if text.encode() in sent or text in json.dumps(request.body, ensure_ascii=False):
        return True
    may_be_a_form = request.body is None or isinstance(request.body, dict)
    is_a_form = may_be_a_form and not sent.lstrip().startswith(b"{")
    return is_a_form and text.encode() in unquote_to_bytes(sent.replace(b"+", b" "))
