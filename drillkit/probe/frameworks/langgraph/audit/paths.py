"""Paths into a large value, and the parts that they lead to."""

from collections.abc import Sequence
from typing import Any

Path = tuple[str, ...]
"""Keys, indexes and `start:stop` ranges, from a field inwards."""

EACH = "*"
"""In a path, every item of a list."""


def pruned(value: Any, paths: Sequence[Sequence[str]]) -> Any:
    """The value with only these parts of it left, and with its length and its keys."""
    if not all(paths) or type(value) not in (dict, list, str):
        return value
    inner: dict[str, list[Sequence[str]]] = {}
    for path in paths:
        inner.setdefault(path[0], []).append(path[1:])
    if isinstance(value, dict):
        return {x: pruned(y, inner[str(x)]) if str(x) in inner else None for x, y in value.items()}
    items: list[Any] = [" " if isinstance(value, str) else None] * len(value)
    if (of_each := inner.pop(EACH, None)) and isinstance(value, list):
        items = [pruned(x, of_each + inner.pop(str(at), [])) for at, x in enumerate(value)]
    for place, rest in inner.items():
        start, is_range, stop = place.partition(":")
        if is_range and start.isdecimal() and stop.isdecimal():
            items[int(start) : int(stop)] = value[int(start) : int(stop)]
        elif place.isdecimal() and int(place) < len(value) and items[int(place)] is None:
            items[int(place)] = pruned(value[int(place)], rest)
    return "".join(items) if isinstance(value, str) else items


def reached(value: Any, path: Path) -> list[Any]:
    """All the parts of a value that a path leads to."""
    if not path:
        return [value]
    start, _, stop = path[0].partition(":")
    items = []
    if isinstance(value, dict):
        items = [item for key, item in value.items() if str(key) == path[0]]
    elif isinstance(value, list) and start == EACH:
        items = value
    elif isinstance(value, list | str) and start.isdecimal() and stop.isdecimal():
        items = [value[int(start) : int(stop)]]
    elif isinstance(value, list) and start.isdecimal():
        items = value[int(start) : int(start) + 1]
    return [part for item in items for part in reached(item, path[1:])]
