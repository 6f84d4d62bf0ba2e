"""What the comparison lets vary, by place.

A place reads `subject:field.path`, as in `api/charges:lines.0.cents` or `state:elapsed`.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from drillkit.scenario.schema import Scenario


class Rule(StrEnum):
    UNORDERED = "the order of its items"
    NUMBERS = "the numbers in its text"
    ID = "an id, compared up to renaming"
    IGNORED = "its value"


class Place(NamedTuple):
    exact: str
    general: str
    """With `*` for each index."""

    @classmethod
    def of(cls, subject: str) -> "Place":
        return cls(subject + ":", subject + ":")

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
    learned: Mapping[str, Rule] = field(default_factory=dict)
    delivery: Mapping[str, str] = field(default_factory=dict)
    """Each service's promise."""

    @classmethod
    def of(cls, scenario: Scenario) -> "Rules":
        return cls(
            tuple(
                (wildcard(places), rule) for rule, places in declared(scenario).items() if places
            ),
            delivery={name: spec.delivery for name, spec in scenario.services.items()},
        )

    def adding(self, learned: Mapping[str, Rule]) -> "Rules":
        return replace(self, learned={**self.learned, **learned})

    def at(self, place: Place) -> Rule | None:
        found = self.learned.get(place.exact) or self.learned.get(place.general)
        if found is Rule.IGNORED:
            return found
        name = place.exact.removesuffix(":")
        return next((rule for pattern, rule in self.declared if pattern.fullmatch(name)), found)


def declared(scenario: Scenario) -> dict[Rule, tuple[str, ...]]:
    compare = scenario.compare
    return {Rule.IGNORED: compare.ignore, Rule.UNORDERED: compare.unordered, Rule.ID: compare.ids}
