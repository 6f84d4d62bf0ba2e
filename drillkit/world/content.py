"""Bytes as something that can be compared."""

import hashlib
import json

from pydantic import JsonValue

MAX_DEPTH = 100


def parse_json(text: str) -> JsonValue:
    """Raises ValueError for anything that a history could not hold."""
    try:
        value: JsonValue = json.loads(text, parse_constant=str)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    level = [value]
    for _ in range(MAX_DEPTH):
        groups = [each for each in level if isinstance(each, dict | list)]
        if not groups:
            return value
        level = [x for each in groups for x in (each.values() if isinstance(each, dict) else each)]
    raise ValueError("nested too deeply")


def content_of(data: bytes) -> JsonValue:
    """JSON where it parses, else text, else a digest."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        # In groups, so that the judge cannot take a digest that varies for an id.
        return {"bytes": len(data), "sha256": hashlib.sha256(data).digest().hex(" ", 2)}
    try:
        return parse_json(text)
    except ValueError:
        return text
