"""What the values that runs with no kill gave in one place have in common."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.judge.compare.differences import ABSENT, items_of
from drillkit.judge.normalize.shapes import canonical
from drillkit.records.wording import brief, count, listing

_FAR = 5  # times the least or the greatest that was seen
_ROUNDED_DECIMALS = 3
_OF_A_DURATION = re.compile(
    r"elapsed|duration|latency|took|uptime|runtime|seconds|millis|\dm?s\b|(?<![a-z])(?:time|secs?|ms)\b"
    r"|(?<![a-z])[mnuµ]?s(?![a-z])|[a-z](?:Ms|Time|Secs?)\b"
)
_WORD = re.compile(r"<\w+>|\w+")
_CLASSES = {"capitals": str.isupper, "small letters": str.islower, "digits": str.isdigit}


class Misfit(NamedTuple):
    words: str
    """They follow the field's name."""
    key: str = ""
    """What a repeat must show too, where chance could explain it."""


def names_a_duration(label: str) -> bool:
    return bool(_OF_A_DURATION.search(label) or _OF_A_DURATION.search(label.lower()))


class Form:
    def __init__(self, samples: Sequence[JsonValue], label: str = "", seconds: float = 0) -> None:
        """`label` has the words around the value, and `seconds` is how long the runs took."""
        self._seen = {canonical(each): each for each in samples}
        self._label, self._seconds = label, seconds
        self._by_kind: dict[str, list[JsonValue]] = {}
        for each in self._seen.values():
            self._by_kind.setdefault(_kind(each), []).append(each)

    def __str__(self) -> str:
        if self._numbers and len(self._by_kind) == 1:
            if self._is_duration:
                return "a duration"
            return f"a number near {min(self._numbers):.4g} to {max(self._numbers):.4g}"
        kinds = " or ".join(self._by_kind)
        return f"{kinds} like {brief(next(x for x in self._seen.values() if x != ABSENT), 40)}"

    @property
    def is_constant(self) -> bool:
        return len(self._seen) == 1

    def misfit(self, value: JsonValue, seconds: float) -> Misfit | None:
        """`seconds` is how long the run with this value took."""
        if canonical(value) in self._seen:
            return None
        if self.is_constant or _kind(value) not in self._by_kind:
            return Misfit(f"is {_shown(value)}; {self._usually}")
        if flaw := self.flaw(value, seconds):
            return Misfit(f"is {_shown(value)}, which {flaw}; {self._usually}", "out of form")
        if self._is_duration:
            return None
        # It has the form. But a default gives the same new value each time, and chance does not.
        lengths = {len(x) for each in self._seen.values() if (x := items_of(each)) is not None}
        if (items := items_of(value)) is not None and len(items) not in lengths:
            words = f"has {count(len(items), 'item')} each time, and never with no kill"
            return Misfit(words, f"{len(items)} items")
        return Misfit(f"is {_shown(value)} each time; {self._usually}", canonical(value))

    def flaw(self, value: JsonValue, seconds: float) -> str | None:
        """How a value leaves the form, in words that follow "which"."""
        if canonical(value) in self._seen:
            return None
        if self.is_constant or not (alike := self._by_kind.get(_kind(value))):
            return "is of another kind"
        if isinstance(value, str):
            return _flaw_of_text(value, [str(each) for each in alike])
        if (items := items_of(value)) is not None:
            return self._flaw_of_list(items, [items_of(each) or [] for each in alike], seconds)
        if isinstance(value, dict):
            return self._flaw_of_object(value, [x for x in alike if isinstance(x, dict)], seconds)
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return self._flaw_of_number(float(str(value)), seconds) if is_number else None

    @property
    def _usually(self) -> str:
        shown = [_shown(each, 40) for each in self._seen.values()]
        return f"with no kill it was {listing(shown, 3)}"

    @functools.cached_property
    def _numbers(self) -> list[float]:
        return [float(str(each)) for each in self._by_kind.get("a number", ())]

    @functools.cached_property
    def _is_duration(self) -> bool:
        """A resume skips work, waits, and starts with cold caches, so it may take any time."""
        if not self._numbers or min(self._numbers) < 0:
            return False
        has_fractions = not all(each.is_integer() for each in self._numbers)
        return names_a_duration(self._label) or (
            has_fractions and max(self._numbers) <= self._seconds
        )

    def _flaw_of_number(self, number: float, seconds: float) -> str | None:
        least, most = min(self._numbers), max(self._numbers)
        reach = _FAR * max(abs(least), abs(most))
        if self._is_duration:
            in_milliseconds = names_a_duration(self._label)
            most = max(reach, seconds * (1000 if in_milliseconds else 1))
            is_default = _is_round(number) and not any(map(_is_round, self._numbers))
            fits = 0 <= number <= most and not is_default
        else:
            least = least / _FAR if least >= 0 else -reach
            most = most / _FAR if most <= 0 else reach
            fits = least <= number <= most
        return None if fits else "is unlike the usual"

    def _flaw_of_list(
        self, items: list[JsonValue], lists: list[list[JsonValue]], seconds: float
    ) -> str | None:
        if not min(map(len, lists)) / _FAR <= len(items) <= _FAR * max(1, *map(len, lists)):
            return f"has {count(len(items), 'item')}"
        own, *usual = (list(dict.fromkeys(map(canonical, each))) for each in (items, *lists))
        shared = set(usual[0]).intersection(*usual)
        orders = {tuple(x for x in each if x in shared) for each in usual}
        if len(orders) == 1 and tuple(x for x in own if x in shared) not in orders:
            return "lacks some of the items that never varied, or has them in another order"
        form = Form([x for each in lists for x in each], self._label, self._seconds)
        odd = (each for each in items if form.flaw(each, seconds))
        return next((f"holds {brief(each, 40)}" for each in odd), None)

    def _flaw_of_object(
        self, value: dict[str, JsonValue], objects: list[dict[str, JsonValue]], seconds: float
    ) -> str | None:
        for key in sorted({*value, *(key for each in objects for key in each)}):
            form = Form([each.get(key, ABSENT) for each in objects], key, self._seconds)
            if form.flaw(value.get(key, ABSENT), seconds):
                return f"has {_shown(value.get(key, ABSENT), 40)} as {key}"
        return None


def _is_round(number: float) -> bool:
    return round(number, _ROUNDED_DECIMALS) == number


def _flaw_of_text(text: str, texts: list[str]) -> str | None:
    shared = set.intersection(*(set(_WORD.findall(each)) for each in texts))
    if lost := sorted(shared - set(_WORD.findall(text))):
        return f"lacks {listing(lost)}"
    for name, has in _CLASSES.items():
        usual = {any(map(has, each)) for each in texts}
        if (own := any(map(has, text))) not in usual:
            return f"has {name}" if own else f"has no {name}"
    if not min(map(len, texts)) / _FAR <= len(text) <= _FAR * max(1, *map(len, texts)):
        return f"has {count(len(text), 'character')}"
    return None


def _kind(value: JsonValue) -> str:
    if value is None or value == ABSENT:
        return _shown(value)
    if items_of(value) is not None:
        return "a list"
    kinds = {bool: "true or false", str: "a text", dict: "an object"}
    return kinds.get(type(value), "a number")


def _shown(value: JsonValue, width: int = 80) -> str:
    return "missing" if value == ABSENT else brief(value, width)
