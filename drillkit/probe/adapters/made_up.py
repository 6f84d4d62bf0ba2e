"""Makes up a tool's result from its name, its arguments and the type that it declares."""

import collections.abc
import contextlib
import dataclasses
import datetime
import decimal
import enum
import hashlib
import json
import math
import re
import types
import typing
import uuid
from typing import Any

_SEARCHING = {"search", "retrieve", "retriever", "research", "news", "find", "query", "google"}
_READING = {
    "get",
    "read",
    "fetch",
    "list",
    "lookup",
    "load",
    "scrape",
    "extract",
    "check",
    "browse",
}
_ITEMS = 2
_FULL_DEPTH = 5  # Below it, lists are empty and what is optional is None.
_MOMENT = datetime.datetime(2020, 1, 15, 10, tzinfo=datetime.timezone.utc)
_CONSTANTS = {
    bool: True,
    int: 3,
    float: 0.9,
    decimal.Decimal: decimal.Decimal("12.50"),
    datetime.datetime: _MOMENT,
    datetime.date: _MOMENT.date(),
    datetime.time: _MOMENT.time(),
    datetime.timedelta: datetime.timedelta(hours=1),
    type(None): None,
}
_TEXTS = {
    "status": "ok",
    "email": "alex@example.com",
    "currency": "USD",
    "date": _MOMENT.date().isoformat(),
    **dict.fromkeys(("at", "time", "timestamp"), _MOMENT.isoformat()),
}
_LISTS: set[Any] = {list, collections.abc.Sequence, collections.abc.Iterable}
_FAILING = {"error", "errors", "failed", "failure", "exception"}


def is_a_record(hint: Any) -> bool:
    """A pydantic model or a dataclass, but not a message or a `Command` for the framework."""
    if not isinstance(hint, type) or typing.get_origin(hint):
        return False
    is_for_the_framework = any(each.__name__ == "ToolOutputMixin" for each in hint.__mro__)
    has_fields = hasattr(hint, "model_fields") or dataclasses.is_dataclass(hint)
    return has_fields and not is_for_the_framework


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


@dataclasses.dataclass(frozen=True)
class MadeUp:
    """The same for the same call, in every life."""

    tool: str
    arguments: Any
    item: int = 1
    depth: int = 0

    def result(self, hint: Any) -> Any:
        return self._value(hint, "")

    def _value(self, hint: Any, field: str) -> Any:
        kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
        if kind is typing.Literal:
            return parts[0]
        if kind in (typing.Union, types.UnionType):
            is_unwanted = self.depth >= _FULL_DEPTH or _FAILING.intersection(_words(field))
            if is_unwanted and type(None) in parts:
                return None
            # Beside another type, text is mostly the message of a failure.
            return self._value(min(parts, key=lambda x: (x is type(None), x is str)), field)
        if not isinstance(kind, type) or kind in (Any, typing.Annotated):
            inner = parts[0] if parts else getattr(hint, "__supertype__", str)
            return self._value(inner, field)
        if kind in (str, int, float, bool):
            if type(given := self._named_arguments.get(field)) is kind:
                return given
            if _FAILING.intersection(_words(field)):
                return kind()
        if kind in _CONSTANTS:
            return _CONSTANTS[kind]
        if issubclass(kind, enum.Enum):
            return next(iter(kind))
        if kind is uuid.UUID:
            return uuid.UUID(self._digest[:32], version=4)
        if kind is bytes:
            return self._text(field).encode()
        if is_a_record(kind) or hasattr(kind, "__total__") or hasattr(kind, "_fields"):
            return self._record(kind)
        if issubclass(kind, collections.abc.Mapping):
            return self._mapping(parts[1] if parts[1:] else Any, field)
        if kind is tuple and parts and parts[-1] is not ...:
            return tuple(self._value(each, field) for each in parts)
        if kind in _LISTS or kind in (tuple, set, frozenset):
            items = self._items(parts[0] if parts else Any, field)
            return kind(items) if kind in (tuple, set, frozenset) else items
        return self._text(field)

    def _items(self, hint: Any, field: str) -> list[Any]:
        if self.depth >= _FULL_DEPTH or _FAILING.intersection(_words(field)):
            return []
        inner = (self._inside(number + 1) for number in range(_ITEMS))
        return [each._value(dict if hint is Any else hint, field or "item") for each in inner]

    def _record(self, kind: Any) -> Any:
        inner = self._inside(self.item)
        if not hasattr(kind, "model_fields"):
            try:
                hints = typing.get_type_hints(kind)
            except NameError:
                hints = dict.fromkeys(kind.__annotations__, Any)
            if dataclasses.is_dataclass(kind):
                hints = {x.name: hints[x.name] for x in dataclasses.fields(kind) if x.init}
            return kind(**{name: inner._value(hint, name) for name, hint in hints.items()})
        fields = kind.model_fields
        values = {
            name: _within(inner._value(field.annotation, name), field.metadata)
            for name, field in fields.items()
        }
        for names in (fields, [name for name in fields if fields[name].is_required()]):
            with contextlib.suppress(ValueError):
                return kind(**{fields[name].alias or name: values[name] for name in names})
        return kind.model_construct(**values)  # A validator of its own wants more than a type.

    def _mapping(self, values: Any, field: str) -> dict[str, Any]:
        if self.depth >= _FULL_DEPTH:
            return {}
        if values not in (Any, object, str):
            return {self._subject: self._inside(self.item)._value(values, field)}
        if not self._is(_SEARCHING):
            names = ("id", "status", *["content"] * self._is(_READING))
            own = {name: self._text(name) for name in names}
            return own if values is str else own | self._named_arguments
        if field or values is str:
            names = ("title", "url", "link", "source", "content", "snippet", "raw_content")
            hit = {name: self._text(name) for name in names}
            return hit if values is str else hit | {"score": _CONSTANTS[float]}
        hits = self._items(dict, "results")
        return {"query": self._subject, "answer": self._text("answer"), "results": hits}

    def _text(self, field: str) -> str:
        last = (_words(field) or [""])[-1].removesuffix("s" * (field != "status"))
        if last in _TEXTS:
            return _TEXTS[last]
        if last in ("id", "key", "reference"):
            return f"id_{self._digest[:24]}"
        if last in ("url", "link", "source", "href"):
            return f"https://example.com/{self._digest[:24]}"
        if last in ("title", "name"):
            return f"{self._subject}, part {self.item}"
        if field or self._is(_READING):
            return f"Source {self.item} covers {self._subject}, and confirms the main points."
        if self._is(_SEARCHING):
            hits = self._items(dict, "results")
            return "\n\n".join("{title}\n{url}\n{content}".format(**each) for each in hits)
        return f"Done: {self.tool} succeeded for {self._subject}."

    def _inside(self, item: int) -> "MadeUp":
        return dataclasses.replace(self, item=item, depth=self.depth + 1)

    def _is(self, verbs: set[str]) -> bool:
        return not verbs.isdisjoint(_words(self.tool))

    @property
    def _named_arguments(self) -> dict[str, Any]:
        return self.arguments if isinstance(self.arguments, dict) else {"input": self.arguments}

    @property
    def _subject(self) -> str:
        """The first text among the arguments, or else the first of them."""
        given = [x[0] if isinstance(x, list) and x else x for x in self._named_arguments.values()]
        texts = [each for each in given if isinstance(each, str) and each]
        return str(next(iter(texts or given), "the request"))

    @property
    def _digest(self) -> str:
        call = json.dumps([self.tool, self.arguments, self.item], sort_keys=True)
        return hashlib.sha256(call.encode()).hexdigest()


def _within(value: Any, constraints: list[Any]) -> Any:
    """Moves a number inside the bounds of a pydantic field."""
    if type(value) in (int, float):
        for each in constraints:
            value = max(value, getattr(each, "ge", value))
            value = min(value, getattr(each, "le", value))
            if value <= getattr(each, "gt", -math.inf):
                value = each.gt + 1
            if value >= getattr(each, "lt", math.inf):
                value = each.lt - 1
    return value
