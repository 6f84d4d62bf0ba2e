"""Finds, in one value of a swapped run, the decisions that neither side makes alone."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.judge.compare.differences import ABSENT, items_of
from drillkit.judge.normalize.rules import Place, wildcard
from drillkit.judge.normalize.shapes import canonical
from drillkit.judge.swap.prose import Prose, distance
from drillkit.records.history import SET

_NEIGHBOURS = 25  # An item's counterpart is looked for this far on each side of its own index.
_TOKEN = re.compile(r"""(?:[^\s,;"'{}\[\]()]|(?<=\d),(?=\d))+|\S""")


class Known(NamedTuple):
    """What a run on one side alone has in some place."""

    is_new: bool
    value: JsonValue


class Drift(NamedTuple):
    place: Place
    value: JsonValue
    known: Sequence[Known]


class Scales:
    def __init__(self, prose: Prose, exact: Sequence[str]) -> None:
        """`exact` are the places that hold no free text, whoever wrote it."""
        self._prose, self._exact = prose, wildcard(exact)

    def drift(self, value: JsonValue, known: Sequence[Known], place: Place) -> Drift | None:
        """The first part of `value` that is in none of the `known` ones."""
        text = canonical(value)
        if any(canonical(each.value) == text for each in known):
            return None
        whole = Drift(place, value, known)
        if isinstance(value, str):
            return self._in_text(value, known, whole)
        if (items := items_of(value)) is not None:
            lists = [each for each in known if items_of(each.value) is not None]
            return self._in_list(items, lists, whole) if lists else whole
        objects = [(is_new, each) for is_new, each in known if isinstance(each, dict)]
        if not isinstance(value, dict) or not objects:
            return whole
        for key in sorted({*value, *(key for _, each in objects for key in each)}):
            fields = [Known(is_new, each.get(key, ABSENT)) for is_new, each in objects]
            if found := self.drift(value.get(key, ABSENT), fields, place.key(key)):
                return found
        return None

    def _in_text(self, text: str, known: Sequence[Known], whole: Drift) -> Drift | None:
        if (parsed := parsed_json(text)) is not None:
            others = [Known(is_new, parsed_json(each) or each) for is_new, each in known]
            return self.drift(parsed, others, whole.place)
        if self._exact.fullmatch(whole.place.exact):
            return whole
        texts = [each for _, each in known if isinstance(each, str) and each != ABSENT]
        return (
            None
            if _is_put_together(text, texts) or self._prose.only_rewords(text, texts)
            else whole
        )

    def _in_list(self, items: list[JsonValue], known: list[Known], whole: Drift) -> Drift | None:
        lists = [items_of(each.value) or [] for each in known]
        if whole.place.exact.endswith(":lines") and self._prose.only_rewords(
            _joined(items), [_joined(each) for each in lists]
        ):
            return None
        # A conversation may take a detour on the new model, and still make no new decision.
        is_talk = items and all(isinstance(item, dict) and "role" in item for item in items)
        if not is_talk and _is_miscounted(items, lists):
            return whole
        is_ordered = not (isinstance(whole.value, dict) and SET in whole.value)
        alike = [
            (x.is_new, own) for x, own in zip(known, lists, strict=True) if len(own) == len(items)
        ]
        in_place = None
        if is_ordered and alike:
            drifts = (
                self.drift(item, [Known(x, own[at]) for x, own in alike], whole.place.item(at))
                for at, item in enumerate(items)
            )
            if not (in_place := next(filter(None, drifts), None)):
                return None
        stray = self._stray_item(items, known, whole.place)
        if stray or not self._has_what_all_share(items, lists, is_ordered, whole.place):
            return in_place or stray or whole
        return None

    def _stray_item(self, items: list[JsonValue], known: list[Known], place: Place) -> Drift | None:
        usual = {canonical(item) for each in known for item in items_of(each.value) or ()}
        for at, item in enumerate(items):
            if canonical(item) not in usual:
                nearest = [
                    Known(is_new, closest_to(item, own, at))
                    for is_new, each in known
                    if (own := items_of(each))
                ]
                if found := self.drift(item, nearest, place.item(at)):
                    return found
        return None

    def _has_what_all_share(
        self, items: list[JsonValue], lists: list[list[JsonValue]], is_ordered: bool, place: Place
    ) -> bool:
        texts = [[canonical(item) for item in each] for each in lists]
        shared = set(texts[0]).intersection(*texts)
        present = {canonical(item) for item in items}
        for at, item in enumerate(lists[0]):
            if texts[0][at] in shared and texts[0][at] not in present:
                partner = closest_to(item, items, at) if items else ABSENT
                if self.drift(partner, [Known(False, item)], place):
                    return False

        def order(own: Sequence[str]) -> list[str]:
            return [text for text in dict.fromkeys(own) if text in shared and text in present]

        return not is_ordered or order([canonical(x) for x in items]) in map(order, texts)


def closest_to(item: JsonValue, others: Sequence[JsonValue], near: int) -> JsonValue:
    """`others` is not empty."""
    start = max(0, min(near, len(others)) - _NEIGHBOURS)
    text = canonical(item)
    return min(others[start : start + 2 * _NEIGHBOURS], key=lambda x: distance(text, canonical(x)))


def parsed_json(text: JsonValue) -> JsonValue:
    """The object or list in a text; models differ in their spacing of the same JSON."""
    if not isinstance(text, str) or text.lstrip()[:1] not in ("{", "["):
        return None
    try:
        value: JsonValue = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value


def _is_put_together(text: str, known: Sequence[str]) -> bool:
    """One template, filled here with one side's decision and there with the other's."""
    tokens = _TOKEN.findall(text)
    alike = [own for each in known if len(own := _TOKEN.findall(each)) == len(tokens)]
    return bool(alike) and all(token in row for token, *row in zip(tokens, *alike, strict=True))


def _is_miscounted(items: list[JsonValue], lists: list[list[JsonValue]]) -> bool:
    most: Counter[str] = Counter()
    for each in lists:
        most |= Counter(map(canonical, each))
    repeats = (count > max(1, most[text]) for text, count in Counter(map(canonical, items)).items())
    return any(repeats) or not min(map(len, lists)) <= len(items) <= max(map(len, lists))


def _joined(lines: Sequence[JsonValue]) -> str:
    return "\n".join(line if isinstance(line, str) else canonical(line) for line in lines)
