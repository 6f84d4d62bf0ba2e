"""Finds short values under names that may mark a secret.

A long value is never quoted, so the engine would not learn of a secret inside it, and would store
the copy that a node makes under another name. The engine decides which of these are secrets.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from .gauge import preview

_HINTS = ("pass", "secret", "credential", "card", "key", "token", "authorization", "cookie")
_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase)|secret|credentials?|card.?number|token|authorization|cookie"
    r"|(?:api|access|private|secret|signing).?key)$",
    re.IGNORECASE,
)


def named_in(field: str, text: str) -> Iterator[tuple[str, Any]]:
    """`text` is the JSON of a part of the field."""
    lower = field.lower() + text.lower()
    if any(hint in lower for hint in _HINTS) and not text.startswith("("):
        yield from _named(json.loads(text), field)


def _named(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _named(item, name if _NAME.search(name) else key)
    elif isinstance(value, list):
        for item in value:
            yield from _named(item, name)
    elif _NAME.search(name) and preview(value, len(str(value))):
        yield name, value
