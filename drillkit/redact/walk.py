"""Goes through every field of a record, so that a new field cannot be forgotten."""

import functools
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, JsonValue

T = TypeVar("T")
Change = Callable[[Any], Any]
"""From JSON to JSON."""


def changed(value: T, change: Change, instead: Mapping[str, Change] | None = None) -> T:
    """`instead` is for all that is below certain fields, by `name` or by `Record.name`."""
    result: T = _changed(value, change, instead or {})
    return result


def each_text(value: T, change: Callable[[str], str]) -> T:
    return changed(value, in_texts(change))


def in_texts(change: Callable[[str], str]) -> Change:
    def in_json(value: Any) -> Any:
        if isinstance(value, dict):
            return {change(key): in_json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [in_json(item) for item in value]
        return change(value) if isinstance(value, str) else value

    return in_json


def _changed(value: Any, change: Change, instead: Mapping[str, Change]) -> Any:
    if isinstance(value, BaseModel):
        update = {}
        for name, full_name, is_json in _open_fields(type(value)):
            if old := getattr(value, name):
                own = instead.get(full_name) or instead.get(name, change)
                update[name] = own(old) if is_json else _changed(old, own, instead)
        return value.model_copy(update=update)
    if isinstance(value, tuple):
        return tuple(_changed(item, change, instead) for item in value)
    if isinstance(value, dict) and any(isinstance(x, tuple | BaseModel) for x in value.values()):
        return {change(key): _changed(item, change, instead) for key, item in value.items()}
    is_data = isinstance(value, str | dict | list) and not isinstance(value, Enum)
    return change(value) if is_data else value


@functools.cache
def _open_fields(kind: type[BaseModel]) -> list[tuple[str, str, bool]]:
    """But for those that hold one of a few fixed words."""
    return [
        (name, f"{kind.__name__}.{name}", field.annotation in (JsonValue,))
        for name, field in kind.model_fields.items()
        if Literal not in map(get_origin, (field.annotation, *get_args(field.annotation)))
    ]
