"""What a long list or object is made of, which often shows that nothing in it needs a look."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.common.remembering import once_for_each_value

LONG = 64
"""With fewer items than this, going through them is as quick as asking for their census."""


class Census(NamedTuple):
    keys: Collection[str]
    texts: Collection[str]
    """With the keys, each once and in their order."""
    numbers: Mapping[str, float]
    """By their text, and with the booleans."""


@once_for_each_value
def census_of(value: JsonValue) -> Census:
    keys: set[str] = set()
    texts: dict[str, None] = {}
    numbers: dict[str, float] = {}

    def count(value: JsonValue) -> None:
        if isinstance(value, str):
            texts[value] = None
        elif isinstance(value, dict):
            keys.update(value)
            for key, item in value.items():
                texts[key] = None
                count(item)
        elif isinstance(value, list):
            for item in value:
                count(item)
        elif value is not None:
            numbers[str(value)] = value

    count(value)
    return Census(keys, texts, numbers)
