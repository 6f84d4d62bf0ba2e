"""Where two shapes differ."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from pydantic import JsonValue

from drillkit.common.wording import brief
from drillkit.judge.normalize.rules import Place
from drillkit.judge.normalize.shapes import canonical
from drillkit.records.history import SET

T = TypeVar("T")

ABSENT = "<absent>"
RELINKED = "holds another id than the one used for the same thing elsewhere in the run"
_MOST_PAIRS_WEIGHED = 1000
_SHOWN, _SHOWN_BEFORE = 120, 30  # characters of a value, and of these before its first difference


class Difference(NamedTuple):
    place: Place
    expected: JsonValue
    actual: JsonValue
    is_link: bool = False
    """The two hold ids, and these do not stand for the same thing."""
    claim: str = ""
    """What held in every run with no kill and no longer does, in words that follow the field."""
    key: str = ""
    """Set where chance could explain it: it then counts only if repeats show the same key."""

    def in_words(self) -> str:
        field = self.place.field or "it"
        if self.is_link or self.claim:
            return f"{field} {self.claim or RELINKED}"
        if self.actual == ABSENT:
            return f"{field} is missing; with no kill it is {brief(self.expected)}"
        if self.expected == ABSENT:
            return f"{field} is new: {brief(self.actual)}"
        old, new = _from_where_they_part(self.expected, self.actual)
        return f"{field} is {new} instead of {old}"

    @property
    def is_a_longer_list(self) -> bool:
        old, new = self.expected, self.actual
        return isinstance(old, list) and isinstance(new, list) and len(new) > len(old)


def _from_where_they_part(old: JsonValue, new: JsonValue) -> list[str]:
    texts = [canonical(old), canonical(new)]
    shared = sum(1 for _ in itertools.takewhile(lambda x: x[0] == x[1], zip(*texts, strict=False)))
    start = max(0, shared - _SHOWN_BEFORE) if max(map(len, texts)) > _SHOWN else 0
    end = start + _SHOWN
    return ["…" * (start > 0) + text[start:end] + "…" * (len(text) > end) for text in texts]


def unlike(old: JsonValue, new: JsonValue, place: Place) -> list[Difference]:
    if canonical(old) == canonical(new):
        return []
    if isinstance(old, dict) and isinstance(new, dict) and SET not in old and SET not in new:
        keys = sorted(old.keys() | new.keys())
        return [
            x for k in keys for x in unlike(old.get(k, ABSENT), new.get(k, ABSENT), place.key(k))
        ]
    olds, news = items_of(old), items_of(new)
    whole = [Difference(place, old, new)]
    if olds is None or news is None or len(olds) != len(news) or has_same_items(olds, news):
        return whole
    # Items that have also changed places would seem to differ in every field.
    by_likeness = []
    if all(isinstance(item, dict) for item in olds):
        pairs = closest(olds, news, lambda a, b: len(unlike(a, b, place)))
        by_likeness = [each for pair in pairs for each in unlike(*pair, place.key("*"))]
    if not isinstance(old, list):
        return by_likeness or whole
    in_order = [x for n, item in enumerate(olds) for x in unlike(item, news[n], place.item(n))]
    return by_likeness if 0 < len(by_likeness) < len(in_order) else in_order or whole


def items_of(shape: JsonValue) -> list[JsonValue] | None:
    """Of a list or a set."""
    items = shape.get(SET) if isinstance(shape, dict) else shape
    return items if isinstance(items, list) else None


def has_same_items(old: list[JsonValue], new: list[JsonValue]) -> bool:
    return sorted(map(canonical, old)) == sorted(map(canonical, new))


def closest(
    olds: Sequence[T], news: Sequence[T], distance: Callable[[T, T], int]
) -> Iterator[tuple[T, T]]:
    """Pairs, the most alike first. Too many to weigh are paired in order."""
    if not 1 < len(olds) * len(news) <= _MOST_PAIRS_WEIGHED:
        yield from zip(olds, news, strict=False)
        return
    free_olds, free_news = dict(enumerate(olds)), dict(enumerate(news))
    ranked = sorted((distance(olds[i], news[j]), i, j) for i in free_olds for j in free_news)
    for _, i, j in ranked:
        if i in free_olds and j in free_news:
            yield free_olds.pop(i), free_news.pop(j)
