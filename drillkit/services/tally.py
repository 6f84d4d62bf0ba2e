"""Adds up what is recorded, since all of it is held in memory until it is judged."""

import json

from pydantic import JsonValue

from drillkit.common.limits import MAX_RECORDED_BYTES, MAX_RECORDED_VALUES, megabytes
from drillkit.common.remembering import once_for_each_value
from drillkit.services.content import count_values

_JSON = json.JSONEncoder(ensure_ascii=False)


@once_for_each_value
def _measured(parts: tuple[JsonValue, ...]) -> tuple[int, int]:
    """Their characters and their values."""
    return len(_JSON.encode(parts)), count_values([*parts]) - 1


class Tally:
    def __init__(self, noun: str, most: int) -> None:
        self._noun, self._most = noun, most
        self._count = self._bytes = self._values = 0

    def add(self, *parts: JsonValue) -> None:
        self._count += 1
        size, values = _measured(parts)
        self._bytes += size
        self._values += values

    def excess(self, leeway: int = 1) -> str | None:
        """The limit that has been passed, if any. `leeway` multiplies the limits."""
        if self._count > (most := leeway * self._most):
            return f"more than {most:,} {self._noun}"
        if self._bytes > (most := leeway * MAX_RECORDED_BYTES):
            return f"{self._noun} with more than {megabytes(most)} of text"
        if self._values > (most := leeway * MAX_RECORDED_VALUES):
            return f"{self._noun} with more than {most:,} values"
        return None
