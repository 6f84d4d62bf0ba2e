"""`${name}` in commands, environment values and canned replies.

Any other `$` is plain text, and `$${` stands for a literal `${`.
"""

import json
import re
from collections.abc import Callable, Iterator

from pydantic import JsonValue

from drillkit.scenario.reading.scalars import Location

_REFERENCE = re.compile(r"\$\$\{|\$\{([^{}]*)\}")


def texts_in(value: object, at: Location = ()) -> Iterator[tuple[Location, str]]:
    if isinstance(value, str):
        yield at, value
    elif isinstance(value, dict | list | tuple):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(part, (*at, key))


def references(value: JsonValue) -> list[str]:
    found = (match[1] for _, text in texts_in(value) for match in _REFERENCE.finditer(text))
    return [name.strip() for name in found if name is not None]


def has_unclosed_reference(text: str) -> bool:
    return "${" in _REFERENCE.sub(" ", text)


def expand(text: str, lookup: Callable[[str], str]) -> str:
    return _REFERENCE.sub(lambda m: "${" if m[1] is None else lookup(m[1].strip()), text)


def fill(template: JsonValue, lookup: Callable[[str], JsonValue]) -> JsonValue:
    if isinstance(template, dict):
        return {key: fill(value, lookup) for key, value in template.items()}
    if isinstance(template, list):
        return [fill(value, lookup) for value in template]
    if not isinstance(template, str):
        return template
    if (alone := _REFERENCE.fullmatch(template)) and alone[1] is not None:
        return lookup(alone[1].strip())  # Alone, a reference keeps its type.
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
    return text.replace("${", "$${")
