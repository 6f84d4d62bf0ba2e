"""What the comparison lets vary, by place.

A place reads `subject:field.path`, as in `api/charges:lines.0.cents` or `state:elapsed`.
"""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from drillkit.records.attempts import TOOL, Attempt
from drillkit.scenario.schema import Scenario
from drillkit.scenario.values import Margin

_END_OF_A_PLACE = re.compile(r"(?<=:)|(?=\.)|\Z")


class Rule(StrEnum):
    """From the narrowest to the widest."""

    ID = "an id, compared up to renaming"
    UNORDERED = "the order of its items"
    SOME_NUMBERS = "some of the numbers in its text"
    SOME_ITEMS = "the order and some of its items"
    VARIES = "its exact value"
    IGNORED = "its value"

    @property
    def width(self) -> int:
        return list(Rule).index(self)


class Allowance(NamedTuple):
    rule: Rule
    numbers: frozenset[int] = frozenset()
    """Which numbers of a text vary, counted from its start."""
    items: frozenset[str] = frozenset()
    """The items of a list that are still compared."""


class Place(NamedTuple):
    exact: str
    general: str
    """With `*` for each index."""

    @classmethod
    def of(cls, subject: str) -> "Place":
        return cls(subject + ":", subject + ":")

    @property
    def name(self) -> str:
        """As a scenario gives it."""
        return self.exact.removesuffix(":")

    @property
    def field(self) -> str:
        """The part after the subject."""
        return self.exact.partition(":")[2]

    def key(self, name: str) -> "Place":
        return self._below(name, name)

    def item(self, index: int) -> "Place":
        return self._below(str(index), "*")

    def _below(self, exact: str, general: str) -> "Place":
        dot = "" if self.exact.endswith(":") else "."
        return Place(self.exact + dot + exact, self.general + dot + general)


def wildcard(patterns: Iterable[str]) -> re.Pattern[str]:
    """Only `*` is special: `?` and brackets are common in places and addresses."""
    choices = [".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns]
    return re.compile("|".join(choices) or "(?!)", re.DOTALL)


@dataclass(frozen=True)
class Rules:
    declared: tuple[tuple[re.Pattern[str], Rule], ...] = ()
    learned: Mapping[str, Allowance] = field(default_factory=dict)
    delivery: Mapping[str, str] = field(default_factory=dict)
    """Each service's promise, and each marked tool's."""
    margins: tuple[tuple[re.Pattern[str], Margin], ...] = ()
    anchors: Mapping[str, frozenset[float]] = field(default_factory=dict)
    """At each place with a margin, the numbers of the first baseline."""
    stems: tuple[str, ...] = ()
    """How each declared place begins, up to its first `*`."""

    @classmethod
    def of(cls, scenario: Scenario) -> "Rules":
        tolerance = scenario.compare.tolerance
        named = [x for places in (*declared(scenario).values(), tolerance) for x in places]
        return cls(
            tuple(
                (wildcard(places), rule) for rule, places in declared(scenario).items() if places
            ),
            delivery={name: spec.delivery for name, spec in scenario.services.items()}
            | {f"{TOOL}/{name}": tool.delivery for name, tool in scenario.tools.items()},
            margins=tuple((wildcard([at]), x) for at, x in tolerance.items()),
            stems=tuple(place.partition("*")[0] for place in named),
        )

    def adding(self, learned: Mapping[str, Allowance]) -> "Rules":
        return replace(self, learned={**self.learned, **learned})

    def anchored(self, anchors: Mapping[str, Iterable[float]]) -> "Rules":
        more = {at: self.anchors.get(at, frozenset()).union(x) for at, x in anchors.items()}
        return replace(self, anchors={**self.anchors, **more})

    def may_repeat(self, attempt: Attempt) -> bool:
        return self._promise_for(attempt) == "at-least-once"

    def may_lose(self, attempt: Attempt) -> bool:
        return self._promise_for(attempt) == "at-most-once"

    def _promise_for(self, attempt: Attempt) -> str | None:
        return self.delivery.get(attempt.service + attempt.path * (attempt.service == TOOL))

    def margin_at(self, place: Place) -> Margin | None:
        if not self.margins:
            return None
        return next((x for pattern, x in self.margins if pattern.fullmatch(place.name)), None)

    def snapped(self, number: float, place: Place, margin: Margin) -> float:
        """The baseline's nearest number, if this one is within its margin."""
        anchors = self.anchors.get(place.exact, ())
        nearest = min(anchors, key=lambda each: (abs(each - number), each), default=number)
        slack = margin.around(nearest) * (1 + 1e-9)  # In floats, 1.01 - 1 is above 0.01.
        return nearest if abs(nearest - number) <= slack else number

    def at(self, place: Place) -> Allowance | None:
        found, general = self.learned.get(place.exact), self.learned.get(place.general)
        if general and (not found or general.rule.width > found.rule.width):
            found = general
        if not self.declared:
            return found
        if found and found.rule is Rule.IGNORED:
            return found
        stated = next((x for pattern, x in self.declared if pattern.fullmatch(place.name)), None)
        covers = (
            (Rule.UNORDERED, Rule.ID) if found and found.rule is Rule.VARIES else (Rule.UNORDERED,)
        )
        if stated is None or (found and stated in covers):
            return found
        return Allowance(stated)

    def may_reach_into(self, place: Place) -> bool:
        """Whether a rule or a margin could apply at this place or anywhere below it."""
        name = place.name
        return any(x.startswith(name) or name.startswith(x) for x in self.stems) or any(
            map(self._learned_and_above.__contains__, place)
        )

    @functools.cached_property
    def _learned_and_above(self) -> set[str]:
        return {at[: end.start()] for at in self.learned for end in _END_OF_A_PLACE.finditer(at)}

    def frees_order(self, subject: str) -> bool:
        """Whether a node may make these effects in any order."""
        return self.at(Place.of(subject)) == Allowance(Rule.UNORDERED)

    def ignores(self, place: Place) -> bool:
        return self.at(place) == Allowance(Rule.IGNORED)


def declared(scenario: Scenario) -> dict[Rule, tuple[str, ...]]:
    compare = scenario.compare
    return {Rule.IGNORED: compare.ignore, Rule.UNORDERED: compare.unordered, Rule.ID: compare.ids}
