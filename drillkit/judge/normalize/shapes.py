"""A JSON value as facts: its shape, and the ids that fill the gaps in it."""

import functools
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.common.census import LONG, census_of
from drillkit.common.clocks import CLOCK, Reading
from drillkit.common.remembering import once_for_each_value
from drillkit.judge.normalize.floats import is_inexact
from drillkit.judge.normalize.ids import ID, SHORTEST_TELLING_NUMBER, Reader, Text
from drillkit.judge.normalize.rules import Allowance, Place, Rule, Rules
from drillkit.records.history import SET

MASKED = "<masked>"
NUMBER = re.compile(r"<number>|\d+(?:\.\d+)?(?:e-?\d+)?")
_MASKS = (Rule.VARIES, Rule.IGNORED)
_CANONICAL = json.JSONEncoder(sort_keys=True, ensure_ascii=False)
_MOST_LABELS, _LONGEST_LABEL = 4, 40
_DECIMAL = re.compile(r"-?\d{1,15}(\.\d+)?(e[-+]?\d\d?)?")

Sorting = tuple[int, bool]
"""Which of each item's ids a list is sorted by, and whether downwards."""


class Fact(NamedTuple):
    shape: str
    """The content, with a gap for each id."""
    ids: tuple[str, ...]


class Slot(NamedTuple):
    """Where a mask has taken something out of a shape."""

    place: Place
    part: str = ""
    """Which part of the value there, as in `number 2`."""


class Taken(NamedTuple):
    value: JsonValue
    label: str = ""
    """Words beside it that may say what it is, such as its unit."""


def canonical(value: JsonValue) -> str:
    return _CANONICAL.encode(value)


_text_of = once_for_each_value(canonical)


@dataclass
class Shaped:
    """One value. Each member of an unordered part is a value of its own, tied to this by name."""

    name: str
    place: Place
    shape: JsonValue = None
    ids: list[str] = field(default_factory=list)
    gaps: list[Place] = field(default_factory=list)
    """Where each id stands."""
    members: list["Shaped"] = field(default_factory=list)
    taken: dict[Slot, Taken] = field(default_factory=dict)
    readings: dict[Slot, Reading] = field(default_factory=dict)

    @functools.cached_property
    def text(self) -> str:
        return _text_of(self.shape)

    def facts(self, owner: str) -> list[Fact]:
        own = Fact(self.place.general + self.text, (owner, self.name, *self.ids))
        return [own, *(fact for member in self.members for fact in member.facts(self.name))]

    def with_members(self) -> Iterator["Shaped"]:
        yield self
        for member in self.members:
            yield from member.with_members()

    def placed_ids(self) -> list[tuple[Place, str]]:
        inner = (each for member in self.members for each in member.placed_ids())
        return [*zip(self.gaps, self.ids, strict=True), *inner]


class Shaper:
    def __init__(self, reader: Reader, rules: Rules) -> None:
        self._reader, self._rules = reader, rules
        self._names = itertools.count()
        self.id_places: set[str] = set()
        self.clock_places: set[str] = set()
        self.float_places: set[str] = set()
        self.set_places: set[str] = set()
        self.sortings: dict[str, set[Sorting]] = {}
        """For each list of ids, the ways in which it is in order."""
        self.measures: dict[str, set[float]] = {}
        """The numbers at each place that has a tolerance."""

    def shape(self, value: JsonValue, place: Place) -> Shaped:
        shaped = Shaped(f"value {next(self._names)}", place)
        shaped.shape = self.part(value, place, shaped)
        return shaped

    def part(self, value: JsonValue, place: Place, whole: Shaped) -> JsonValue:
        return self._part(value, place, whole, self._rules.at(place))

    def _part(
        self, value: JsonValue, place: Place, whole: Shaped, allowed: Allowance | None
    ) -> JsonValue:
        rule = allowed.rule if allowed else None
        if rule is Rule.VARIES:
            self._take_out(value, place, whole)
        if rule in _MASKS:
            return MASKED
        if isinstance(value, (dict, list)) and len(value) >= LONG and self._is_plain(value, place):
            return _tidied(value)
        is_set = isinstance(value, dict) and isinstance(value.get(SET), list)
        if isinstance(value, dict) and is_set:
            self.set_places.add(place.general)
            value = value[SET]
        if isinstance(value, dict):
            return self._object(value, place, whole)
        if isinstance(value, list):
            if allowed and rule is Rule.SOME_ITEMS:
                return self._unordered(value, place, whole, only=allowed.items)
            unordered = is_set or rule is Rule.UNORDERED
            return (
                self._unordered(value, place, whole)
                if unordered
                else self._list(value, place, whole)
            )
        if value is None or isinstance(value, bool):
            return value
        if (margin := self._rules.margin_at(place)) and _DECIMAL.fullmatch(str(value)):
            self.measures.setdefault(place.exact, set()).add(float(value))
            number = _plain(self._rules.snapped(float(value), place, margin))
            return str(number) if isinstance(value, str) else number
        return self._scalar(value, place, whole, allowed)

    def _is_plain(self, value: JsonValue, place: Place) -> bool:
        """It holds no id, time, encoding or set, and no rule applies to any of it."""
        if self._rules.may_reach_into(place):
            return False
        census, reader = census_of(value), self._reader
        return (
            SET not in census.keys
            and all(reader.outline(key) == key for key in census.keys)
            and all(CLOCK not in x and reader.split(x) == Text(x) for x in census.texts)
            and not any(
                is_inexact(number) or isinstance(reader.split_number(number), Text)
                for text, number in census.numbers.items()
                if len(text) >= SHORTEST_TELLING_NUMBER
            )
        )

    def _take_out(self, value: JsonValue, place: Place, whole: Shaped, label: str = "") -> None:
        shape = self._part(value, place, Shaped("", place), None)
        whole.taken[Slot(place)] = Taken(shape, label)

    def _scalar(
        self, value: str | float, place: Place, whole: Shaped, allowed: Allowance | None
    ) -> JsonValue:
        text: Text | float
        if allowed and allowed.rule is Rule.ID and value != "":
            text = Text(ID, (str(value),))
        elif isinstance(value, str):
            text = self._reader.split(value)
        else:
            text = self._reader.split_number(value)
        if not isinstance(text, Text):
            if isinstance(value, float) and is_inexact(value):
                self.float_places.add(place.general)
            return _plain(text)
        if not isinstance(value, str):
            whole.taken[Slot(place, "type")] = Taken("a number")
        if text.ids:
            whole.ids += text.ids
            whole.gaps += [place] * len(text.ids)
            self.id_places.add(place.general)
        if CLOCK in text.template:
            self.clock_places.add(place.general)
            whole.readings |= {Slot(place, f"time {n}"): x for n, x in enumerate(text.readings, 1)}
        if not allowed or not allowed.numbers:
            return text.template
        count, varying = itertools.count(), allowed.numbers

        def take_out(found: re.Match[str]) -> str:
            if (index := next(count)) not in varying or found[0] == "<number>":
                return found[0]
            label = found.string[max(0, found.start() - _LONGEST_LABEL) : found.end() + 10]
            whole.taken[Slot(place, f"number {index + 1}")] = Taken(_plain(float(found[0])), label)
            return "<number>"

        return NUMBER.sub(take_out, text.template)

    def _object(self, value: dict[str, JsonValue], place: Place, whole: Shaped) -> JsonValue:
        shape: dict[str, JsonValue] = {}
        keyed_by_id: list[JsonValue] = []
        for key in sorted(value):
            if self._reader.outline(key) != key:
                keyed_by_id.append({"key": key, "value": value[key]})
                continue
            allowed = self._rules.at(below := place.key(key))
            if allowed and allowed.rule is Rule.VARIES:
                self._take_out(value[key], below, whole, _labels_in(value))
            elif not (allowed and allowed.rule is Rule.IGNORED):
                shape[key] = self._part(value[key], below, whole, allowed)
        if keyed_by_id and (found := self.part({SET: keyed_by_id}, place.key(ID), whole)) != MASKED:
            shape[ID] = found
        return shape

    def _list(self, value: list[JsonValue], place: Place, whole: Shaped) -> JsonValue:
        shape, rows = [], []
        for index, item in enumerate(value):
            before = len(whole.ids)
            shape.append(self.part(item, place.item(index), whole))
            rows.append(whole.ids[before:])
        if len(rows) > 1 and all(rows):
            found = {
                (column, descending)
                for column, ids in enumerate(zip(*rows, strict=False))
                for descending in (False, True)
                if list(ids) == sorted(ids, reverse=descending)
            }
            self.sortings[place.general] = found & self.sortings.get(place.general, found)
        return shape

    def _unordered(
        self,
        value: list[JsonValue],
        place: Place,
        whole: Shaped,
        only: frozenset[str] | None = None,
    ) -> JsonValue:
        members = [self.shape(item, place.key("*")) for item in value]
        if only is not None:
            whole.taken[Slot(place, "items")] = Taken([member.shape for member in members])
            members = [member for member in members if member.text in only]
        # The exact place keeps apart two sets that stand in one list.
        for member in members:
            member.place = Place(place.exact, place.exact)
        whole.members += [
            member
            for member in members
            if member.ids or member.members or member.taken or member.readings
        ]
        return {SET: sorted((member.shape for member in members), key=canonical)}


@once_for_each_value
def _tidied(value: JsonValue) -> JsonValue:
    """The shape of a plain value: its keys are sorted, and its whole numbers have no point."""
    shape: JsonValue = json.loads(canonical(value), parse_float=lambda x: _plain(float(x)))
    return shape


def _plain(number: float) -> float:
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _labels_in(record: dict[str, JsonValue]) -> str:
    """As `query_ms` is for the value in `{"name": "query_ms", "value": 12}`."""
    texts = record.values() if len(record) <= _MOST_LABELS else ()
    return " ".join(x for x in texts if isinstance(x, str) and len(x) <= _LONGEST_LABEL)
