"""A JSON value as facts: its shape, and the ids that fill the gaps in it."""

import functools
import itertools
import json
import re
from dataclasses import dataclass, field

from pydantic import JsonValue

from drillkit.judge.compare.matching import Fact
from drillkit.judge.normalize.ids import ID, Reader
from drillkit.judge.normalize.rules import Allowance, Place, Rule, Rules
from drillkit.records.clocks import CLOCK
from drillkit.records.history import SET

MASKED = "<masked>"
NUMBER = re.compile(r"<number>|\d+(?:\.\d+)?(?:e-?\d+)?")
_DECIMAL = re.compile(r"-?\d{1,15}(\.\d+)?(e[-+]?\d\d?)?")

Sorting = tuple[int, bool]
"""Which of each item's ids a list is sorted by, and whether downwards."""


def canonical(value: JsonValue) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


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

    @functools.cached_property
    def text(self) -> str:
        return canonical(self.shape)

    def facts(self, owner: str) -> list[Fact]:
        own = Fact(self.place.general + self.text, (owner, self.name, *self.ids))
        return [own, *(fact for member in self.members for fact in member.facts(self.name))]

    def all_ids(self) -> list[str]:
        return [each for _, each in self.placed_ids()]

    def placed_ids(self) -> list[tuple[Place, str]]:
        inner = (each for member in self.members for each in member.placed_ids())
        return [*zip(self.gaps, self.ids, strict=True), *inner]


class Shaper:
    def __init__(self, reader: Reader, rules: Rules) -> None:
        self._reader, self._rules = reader, rules
        self._names = itertools.count()
        self.id_places: set[str] = set()
        self.clock_places: set[str] = set()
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
        allowed = self._rules.at(place)
        rule = allowed.rule if allowed else None
        if rule is Rule.IGNORED:
            return MASKED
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
            number = self._rules.snapped(float(value), place, margin)
            number = int(number) if number.is_integer() else number
            return str(number) if isinstance(value, str) else number
        return self._scalar(value, place, whole, allowed)

    def _scalar(
        self, value: str | float, place: Place, whole: Shaped, allowed: Allowance | None
    ) -> JsonValue:
        shape: str | float
        ids: tuple[str, ...]
        if allowed and allowed.rule is Rule.ID and value != "":
            shape, ids = ID, (str(value),)
        elif isinstance(value, str):
            shape, ids = self._reader.split(value)
        else:
            shape, ids = self._reader.split_number(value)
        if ids:
            whole.ids += ids
            whole.gaps += [place] * len(ids)
            self.id_places.add(place.general)
        if not isinstance(shape, str):
            return int(shape) if isinstance(shape, float) and shape.is_integer() else shape
        if CLOCK in shape:
            self.clock_places.add(place.general)
        if not allowed or not allowed.numbers:
            return shape
        index, varying = itertools.count(), allowed.numbers
        return NUMBER.sub(lambda found: "<number>" if next(index) in varying else found[0], shape)

    def _object(self, value: dict[str, JsonValue], place: Place, whole: Shaped) -> JsonValue:
        shape: dict[str, JsonValue] = {}
        keyed_by_id: list[JsonValue] = []
        for key in sorted(value):
            if self._reader.split(key)[0] != key:
                keyed_by_id.append({"key": key, "value": value[key]})
            elif not self._rules.ignores(place.key(key)):
                shape[key] = self.part(value[key], place.key(key), whole)
        if keyed_by_id and not self._rules.ignores(place.key(ID)):
            shape[ID] = self.part({SET: keyed_by_id}, place.key(ID), whole)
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
        members = [member for member in members if only is None or member.text in only]
        # The exact place keeps apart two sets that stand in one list.
        for member in members:
            member.place = Place(place.exact, place.exact)
        whole.members += [member for member in members if member.ids or member.members]
        return {SET: sorted((member.shape for member in members), key=canonical)}
