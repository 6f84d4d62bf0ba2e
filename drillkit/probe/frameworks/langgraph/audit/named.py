"""Finds short values under names that may mark a secret.

A long value is never quoted, so the engine would not learn of a secret inside it, and would store
the copy that a node makes under another name. The engine decides which of these are secrets.
"""

import json
from collections.abc import Iterator
from typing import Any

from ....secret_names import SECRET_NAME
from .gauge import preview


def named_in(field: str, text: str) -> Iterator[tuple[str, Any]]:
    """`text` is the JSON of a part of the field."""
    if not text.startswith("("):
        yield from _named(json.loads(text), field)


def _named(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _named(item, name if SECRET_NAME.search(name) else key)
    elif isinstance(value, list):
        for item in value:
            yield from _named(item, name)
    elif SECRET_NAME.search(name) and preview(value, len(str(value))):
        yield name, value
