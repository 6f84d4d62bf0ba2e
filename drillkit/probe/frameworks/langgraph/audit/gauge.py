"""Measures one field. Of a large list or mapping, only the items that are new are looked at."""

import itertools
import json
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from ....plain import plain

_SMALL_CHARACTERS = 16_000  # Up to here, looking at everything in every step costs little.
_SHOWN_CHARACTERS = 120


class Size(NamedTuple):
    stored: int
    """In bytes, as the serialiser has it."""
    characters: int
    """As JSON, which is about what a prompt would get."""


class _Item(NamedTuple):
    value: Any
    size: Size
    digest: int


def as_text(value: Any) -> str:
    try:
        return json.dumps(plain(value), ensure_ascii=False)
    except RecursionError:
        return "(a value that contains itself)"


def preview(value: Any, characters: int) -> Any:
    """All of a short value, or None. A part of a secret would no longer be known for one."""
    text = as_text(value) if characters <= _SHOWN_CHARACTERS else ""
    return json.loads(text) if 0 < len(text) <= _SHOWN_CHARACTERS and text[0] != "(" else None


class Gauge:
    def __init__(self, serde: Any) -> None:
        self._serde = serde
        self._keys: list[Any] = []
        self._items: list[_Item] = []
        self._known: dict[int, _Item] = {}
        self.size = Size(0, 0)

    def take(self, value: Any, examine: Callable[[Any, str], None]) -> bool:
        """Returns whether the field has changed. `examine` gets each new part, and its JSON."""
        keys, values = _split(value)
        is_small, items = self.size.characters <= _SMALL_CHARACTERS, []
        for key, each in zip(keys, values, strict=True):
            known = self._known.get(id(each))
            if known is None or (is_small and known.digest != hash(as_text(each))):
                part = _rejoined(value, key, each)
                known = _Item(each, self._measure(part, text := as_text(part)), hash(as_text(each)))
                examine(part, text)
            items.append(known)
        digests = [[each.digest for each in side] for side in (self._items, items)]
        has_changed = keys != self._keys or digests[0] != digests[1]
        self._keys, self._items = keys, items
        self._known = {id(each.value): each for each in items}
        self.size = _total(each.size for each in items)
        return has_changed

    def was_changed_in_place(self, value: Any) -> bool:
        """Of a large value, only a change to its outermost list or mapping shows."""
        keys, values = _split(value)
        if keys != self._keys:
            return True
        if self.size.characters > _SMALL_CHARACTERS:
            return not all(map(operator.is_, values, (each.value for each in self._items)))
        return [hash(as_text(each)) for each in values] != [each.digest for each in self._items]

    def size_of(self, write: Any) -> Size:
        return _total(
            known.size
            if (known := self._known.get(id(each)))
            else self._measure(part := _rejoined(write, key, each), as_text(part))
            for key, each in zip(*_split(write), strict=True)
        )

    def _measure(self, part: Any, text: str) -> Size:
        try:
            return Size(len(self._serde.dumps_typed(part)[1]), len(text))
        except Exception:  # There is no serialiser, or the field is one that is never stored.
            return Size(len(text), len(text))


_WHOLE = object()


def _split(value: Any) -> tuple[list[Any], list[Any]]:
    if type(value) is dict and value:
        return list(value), list(value.values())
    # A vector would take long to measure number by number.
    if type(value) is list and value and not isinstance(value[0], int | float):
        return list(itertools.repeat(None, len(value))), value
    return [_WHOLE], [value]


def _rejoined(whole: Any, key: Any, item: Any) -> Any:
    return item if key is _WHOLE else {key: item} if isinstance(whole, dict) else [item]


def _total(sizes: Any) -> Size:
    return Size(*map(sum, zip(*sizes, strict=True)))
