"""Runs of one target are mostly alike, so what was worked out for one serves the next."""

import functools
import hashlib
import marshal
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
V = TypeVar("V")
"""JSON, bytes, or a tuple of these."""

SHORT_TEXT = 200
_MOST_TEXTS = 1 << 15
_SMALL_BYTES, _ROOM_BYTES = 500, 4_000_000  # There is room for two of the largest besides.
_WITHOUT_REFERENCES = 2  # Later versions of marshal write equal values in different ways.


def once_for_each_text(work: Callable[[str], T]) -> Callable[[str], T]:
    """Long texts are not kept."""
    cached = functools.lru_cache(_MOST_TEXTS)(work)
    return lambda text: cached(text) if len(text) <= SHORT_TEXT else work(text)


def once_for_each_value(work: Callable[[V], T]) -> Callable[[V], T]:
    """Small values are not kept. Results are shared, so nothing may change one.

    Values are told apart by their bytes, since `==` takes 1, 1.0 and True for the same.
    """
    kept: dict[bytes, tuple[T, int]] = {}  # the least recently used first
    used, largest, lock = 0, 0, threading.Lock()

    def once(value: Any) -> T:
        nonlocal used, largest
        try:
            data = marshal.dumps(value, _WITHOUT_REFERENCES)
        except ValueError:  # It holds a subclass, such as an enum.
            return work(value)
        if (size := len(data)) < _SMALL_BYTES:
            return work(value)
        key = hashlib.sha256(data).digest()
        del data
        with lock:
            if key in kept:
                kept[key] = kept.pop(key)
                return kept[key][0]
        result = work(value)
        with lock:
            used, largest = used + size * (key not in kept), max(largest, size)
            kept[key] = result, size
            while used > _ROOM_BYTES + 2 * largest:
                used -= kept.pop(next(iter(kept)))[1]
        return result

    return once
