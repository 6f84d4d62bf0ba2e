"""`${name}` in commands, environment values and canned replies.

Any other `$` is plain text, and `$${` stands for a literal `${`.
"""

import json
import re
from collections.abc import Callable

from pydantic import JsonValue

_REFERENCE = re.compile(r"\$(\$?)\{([^{}]*)\}")


def references(value: JsonValue) -> list[str]:
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [name for part in parts for name in references(part)]
    found = _REFERENCE.findall(value) if isinstance(value, str) else ()
    return [name.strip() for escaped, name in found if not escaped]


def expand(text: str, lookup: Callable[[str], str]) -> str:
    return _REFERENCE.sub(lambda m: m[0][1:] if m[1] else lookup(m[2].strip()), text)


def fill(template: JsonValue, lookup: Callable[[str], JsonValue]) -> JsonValue:
    if isinstance(template, dict):
        return {key: fill(value, lookup) for key, value in template.items()}
    if isinstance(template, list):
        return [fill(value, lookup) for value in template]
    if not isinstance(template, str):
        return template
    names = references(template)
    if names and template == f"${{{names[0]}}}":
        return lookup(names[0])  # Alone, a reference keeps its type.
    return expand(template, lambda name: as_text(lookup(name)))


def field_of(value: JsonValue, path: str) -> JsonValue:
    """None where there is no such field."""
    for part in path.split("."):
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        value = value.get(part) if isinstance(value, dict) else None
    return value


def as_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def escape(text: str) -> str:
    """The template that expands to `text`."""
    return re.sub(r"\$\{[^{}]*\}", lambda match: "$" + match[0], text)
