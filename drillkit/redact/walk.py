"""Goes through every field of a record, so that a new field cannot be forgotten."""

import functools
import operator
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, JsonValue

from drillkit.common.census import LONG, census_of

T = TypeVar("T")
Change = Callable[[Any], Any]
"""From JSON to JSON."""

_NO_TEXT = {bool, int, float}


def changed(value: T, change: Change, instead: Mapping[str, Change] | None = None) -> T:
    """`instead` is for all that is below certain fields, by `name` or by `Record.name`.

    A record in which nothing changes is not copied.
    """
    result: T = _Walk(instead or {}).changed(value, change)
    return result


def kept(value: T) -> T:
    return value


def each_text(value: T, change: Callable[[str], str]) -> T:
    return changed(value, in_texts(change))


def in_texts(change: Callable[[str], str]) -> Change:
    def in_json(value: Any) -> Any:
        if isinstance(value, str):
            return change(value)
        if not isinstance(value, (dict, list)):
            return value
        if len(value) >= LONG and all(change(x) == x for x in census_of(value).texts):
            return value
        if isinstance(value, dict):
            fields = {change(key): in_json(item) for key, item in value.items()}
            return value if fields == value else fields
        items = [in_json(item) for item in value]
        return value if items == value else items

    return in_json


class _Walk:
    def __init__(self, instead: Mapping[str, Change]) -> None:
        self._instead = instead
        self._fields: dict[type, list[tuple[str, Change | None, bool]]] = {}
        self._tuples: dict[tuple[int, Change], tuple[Any, ...]] = {}

    def changed(self, value: Any, change: Change) -> Any:
        kind: type = type(value)
        if kind is str:
            return change(value)
        if _is_a_record(kind):
            return self._record(value, change)
        if isinstance(value, tuple):
            return self._tuple(value, change)
        if isinstance(value, dict) and any(map(_has_fields, map(type, value.values()))):
            return {change(key): self.changed(item, change) for key, item in value.items()}
        is_data = isinstance(value, (str, dict, list)) and not isinstance(value, Enum)
        return change(value) if is_data else value

    def _tuple(self, value: tuple[Any, ...], change: Change) -> tuple[Any, ...]:
        """Thousands of attempts may share one, as their `source`."""
        if (key := (id(value), change)) not in self._tuples:
            items = tuple([self.changed(item, change) for item in value])
            is_same = type(value) is tuple and all(map(operator.is_, items, value))
            self._tuples[key] = value if is_same else items
        return self._tuples[key]

    def _record(self, record: BaseModel, change: Change) -> BaseModel:
        if (kind := type(record)) not in self._fields:
            self._fields[kind] = [
                (name, self._instead.get(full_name) or self._instead.get(name), is_json)
                for name, full_name, is_json in _open_fields(kind)
            ]
        update, values = {}, vars(record)
        for name, own, is_json in self._fields[kind]:
            if (old := values[name]) and (is_json or type(old) not in _NO_TEXT):
                own = own or change
                if (new := own(old) if is_json else self.changed(old, own)) is not old:
                    update[name] = new
        return record.model_copy(update=update) if update else record


# Asking pydantic whether something is a record is slow.
@functools.cache
def _is_a_record(kind: type) -> bool:
    return issubclass(kind, BaseModel)


@functools.cache
def _has_fields(kind: type) -> bool:
    return issubclass(kind, (tuple, BaseModel))


@functools.cache
def _open_fields(kind: type[BaseModel]) -> list[tuple[str, str, bool]]:
    """But for those that hold one of a few fixed words."""
    return [
        (name, f"{kind.__name__}.{name}", field.annotation in (JsonValue,))
        for name, field in kind.model_fields.items()
        if Literal not in map(get_origin, (field.annotation, *get_args(field.annotation)))
    ]
