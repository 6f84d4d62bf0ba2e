"""What the values that runs with no kill gave in one place have in common."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from pydantic import JsonValue

from drillkit.common.wording import brief, count, listing
from drillkit.judge.compare.differences import ABSENT, items_of
from drillkit.judge.normalize.shapes import canonical

_FAR = 5  # times the least or the greatest that was seen
_ROUND_DECIMALS = 3
_OF_A_DURATION = re.compile(
    r"""(?i: elapsed|duration|latency|took|uptime|runtime|seconds|millis
        | (?<![a-z]) (?:time|secs?|[mnµ]s) (?![a-z]) | [\d_]\ ?s\b )
    | [a-z] (?:Ms|Time|Secs?) \b""",
    re.VERBOSE,
)
_WORD = re.compile(r"<\w+>|\w+")
_CLASSES = {"capitals": str.isupper, "small letters": str.islower, "digits": str.isdigit}
_NUMBER, _TEXT, _LIST, _OBJECT = "a number", "a text", "a list", "an object"


class Misfit(NamedTuple):
    words: str
    """They follow the field's name."""
    key: str = ""
    """What a repeat must show too, where chance could explain it."""


def names_a_duration(label: str) -> bool:
    return bool(_OF_A_DURATION.search(label))


class Form:
    def __init__(self, samples: Sequence[JsonValue], label: str = "", seconds: float = 0) -> None:
        """`label` has the words around the value, and `seconds` is how long the runs took."""
        self._seen = {canonical(each): each for each in samples}
        self._label, self._seconds = label, seconds
        self._by_kind: dict[str, list[JsonValue]] = {}
        for each in self._seen.values():
            self._by_kind.setdefault(_kind(each), []).append(each)

    def __str__(self) -> str:
        if self.is_a_duration:
            return "a duration"
        usual = next(each for each in self._seen.values() if each != ABSENT)
        return f"{' or '.join(self._by_kind)} like {brief(usual, 40)}"

    @property
    def is_constant(self) -> bool:
        return len(self._seen) == 1

    @property
    def is_a_duration(self) -> bool:
        return list(self._by_kind) == [_NUMBER] and names_a_duration(self._label)

    def misfit(self, value: JsonValue, seconds: float) -> Misfit | None:
        """`seconds` is how long the run with this value took."""
        if canonical(value) in self._seen:
            return None
        if self.is_constant or _kind(value) not in self._by_kind:
            return Misfit(f"is {_shown(value)}; {self._usually}")
        if flaw := self.flaw(value, seconds):
            return Misfit(f"is {_shown(value)}, which {flaw}; {self._usually}", "out of form")
        if self.is_a_duration:
            return None
        # It has the form. But a default gives the same new value each time, and chance does not.
        items = items_of(value)
        if items is not None and len(items) not in map(len, _lists(self._by_kind[_LIST])):
            words = f"has {count(len(items), 'item')} each time, and never with no kill"
            return Misfit(words, f"{len(items)} items")
        return Misfit(f"is {_shown(value)} each time; {self._usually}", canonical(value))

    def flaw(self, value: JsonValue, seconds: float) -> str | None:
        """How a value leaves the form, in words that follow "which"."""
        if canonical(value) in self._seen:
            return None
        if self.is_constant or (kind := _kind(value)) not in self._by_kind:
            return "is of another kind"
        return self._traits[kind].flaw(value, seconds) if kind in self._traits else None

    @functools.cached_property
    def _usually(self) -> str:
        return f"with no kill it was {listing([_shown(x, 40) for x in self._seen.values()], 3)}"

    @functools.cached_property
    def _traits(self) -> dict[str, "_Traits"]:
        known = {_NUMBER: _Numbers, _TEXT: _Texts, _LIST: _Lists, _OBJECT: _Objects}
        return {
            kind: known[kind](samples, self._label, self._seconds)
            for kind, samples in self._by_kind.items()
            if kind in known
        }


class _Traits(Protocol):
    """What the samples of one kind share."""

    def flaw(self, value: JsonValue, seconds: float) -> str | None: ...


class _Numbers:
    def __init__(self, samples: list[JsonValue], label: str, seconds: float) -> None:
        numbers = [float(str(each)) for each in samples]
        least, most = min(numbers), max(numbers)
        reach = _FAR * max(abs(least), abs(most))
        self._least = least / _FAR if least >= 0 else -reach
        self._most = most / _FAR if most <= 0 else reach
        self._is_measured = not any(map(_is_round, numbers))
        # A resume skips work, waits, and starts with cold caches, so it may take any time.
        may_be_seconds = self._is_measured and most <= seconds
        self._per_second = (1000 if names_a_duration(label) else int(may_be_seconds)) * (least >= 0)

    def flaw(self, value: JsonValue, seconds: float) -> str | None:
        number = float(str(value))
        fits = self._least <= number <= self._most
        fits |= bool(self._per_second) and 0 <= number <= max(
            self._most, seconds * self._per_second
        )
        is_default = self._is_measured and _is_round(number)
        return None if fits and not is_default else "is unlike the usual"


class _Texts:
    def __init__(self, samples: list[JsonValue], *_: object) -> None:
        texts = [str(each) for each in samples]
        self._words = set.intersection(*(set(_WORD.findall(each)) for each in texts))
        self._has = {name: {any(map(has, x)) for x in texts} for name, has in _CLASSES.items()}
        self._lengths = _near([len(each) for each in texts])

    def flaw(self, value: JsonValue, seconds: float) -> str | None:
        text = str(value)
        if lost := sorted(self._words - set(_WORD.findall(text))):
            return f"lacks {listing(lost)}"
        for name, has in _CLASSES.items():
            if (own := any(map(has, text))) not in self._has[name]:
                return f"has {name}" if own else f"has no {name}"
        return None if len(text) in self._lengths else f"has {count(len(text), 'character')}"


class _Lists:
    def __init__(self, samples: list[JsonValue], label: str, seconds: float) -> None:
        lists = _lists(samples)
        self._lengths = _near([len(each) for each in lists])
        self._shared = set.intersection(*(set(map(canonical, each)) for each in lists))
        self._orders = set(map(self._order_of, lists))
        self._items = Form([item for each in lists for item in each], label, seconds)

    def flaw(self, value: JsonValue, seconds: float) -> str | None:
        items = items_of(value) or []
        if len(items) not in self._lengths:
            return f"has {count(len(items), 'item')}"
        if len(self._orders) == 1 and self._order_of(items) not in self._orders:
            return "lacks some of the items that never varied, or has them in another order"
        odd = (each for each in items if self._items.flaw(each, seconds))
        return next((f"holds {brief(each, 40)}" for each in odd), None)

    def _order_of(self, items: list[JsonValue]) -> tuple[str, ...]:
        return tuple(x for x in dict.fromkeys(map(canonical, items)) if x in self._shared)


class _Objects:
    def __init__(self, samples: list[JsonValue], _: str, seconds: float) -> None:
        fields: dict[str, list[JsonValue]] = {}
        for each in samples:
            for key, value in each.items() if isinstance(each, dict) else ():
                fields.setdefault(key, []).append(value)
        self._required = {key for key, values in fields.items() if len(values) == len(samples)}
        self._fields = {key: Form(values, key, seconds) for key, values in fields.items()}

    def flaw(self, value: JsonValue, seconds: float) -> str | None:
        fields = value if isinstance(value, dict) else {}
        if lost := sorted(self._required - fields.keys()):
            return f"lacks {listing(lost)}"
        for key, own in fields.items():
            if key not in self._fields or self._fields[key].flaw(own, seconds):
                return f"has {brief(own, 40)} as {key}"
        return None


def _near(lengths: list[int]) -> range:
    return range(-(-min(lengths) // _FAR), _FAR * max(1, *lengths) + 1)


def _lists(samples: list[JsonValue]) -> list[list[JsonValue]]:
    return [items_of(each) or [] for each in samples]


def _is_round(number: float) -> bool:
    return round(number, _ROUND_DECIMALS) == number


def _kind(value: JsonValue) -> str:
    if value is None or value == ABSENT:
        return _shown(value)
    if items_of(value) is not None:
        return _LIST
    return {bool: "true or false", str: _TEXT, dict: _OBJECT}.get(type(value), _NUMBER)


def _shown(value: JsonValue, width: int = 80) -> str:
    return "missing" if value == ABSENT else brief(value, width)
