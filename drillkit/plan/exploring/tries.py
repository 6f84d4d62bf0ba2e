"""From the decisions that a run met to the other answers that are worth a run."""

import json
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from drillkit.plan.exploring.comparisons import Comparisons, Constant
from drillkit.plan.exploring.features import Feature
from drillkit.records.history import History
from drillkit.records.paths import Decision, RunPath, as_option
from drillkit.records.points import node_of


class Promise(IntEnum):
    """How likely an answer is to lead somewhere new. The first go first."""

    OFFERED = 0
    """A tool, a value of an enum or flag, or an approval of the scenario."""
    COMPARED = 1
    """The code compares this very answer with it."""
    REPEATED = 2
    """Two calls of one tool."""
    AGAIN = 3
    """It was tried before, but the node that looks at it may not have run then."""
    FAINT = 4
    """Only tried while a node, an edge or a tool is still missed."""


class Try(NamedTuple):
    promise: Promise
    place: int
    """Among its decision's options, so that a long enum cannot use up the runs."""
    parent: RunPath
    decision: Decision
    option: str
    is_narrow: bool = False

    @property
    def path(self) -> RunPath:
        key = self.decision.narrow_key if self.is_narrow else self.decision.key
        return self.parent.with_choice(key, self.option)

    @property
    def identity(self) -> tuple[object, ...]:
        """One answer of a node is tried once, but one of a person for each question."""
        decision = self.decision
        question, _, slot = decision.narrow_key.partition(":")
        asker = question if decision.kind == "approval" else decision.node
        context = self.parent if self.promise is Promise.AGAIN else None
        return asker, slot, self.option, self.is_narrow, context

    @property
    def calls(self) -> set[Feature]:
        """The features that it is sure to have, if it calls tools."""
        names = self.option.split("+") if self.decision.kind == "call" else []
        return {Feature("parallel" if names[1:] else "call", self.decision.node, x) for x in names}


def tries_after(history: History, path: RunPath, comparisons: Comparisons) -> Iterator[Try]:
    for decision in history.decisions:
        if path.choices.keys().isdisjoint((decision.key, decision.narrow_key)):
            for promise, options in _options(decision, history, comparisons):
                for place, option in enumerate(options):
                    yield Try(promise, place, path, decision, option)


def _options(
    decision: Decision, history: History, comparisons: Comparisons
) -> Iterator[tuple[Promise, Iterable[str]]]:
    definitions, node = history.last.definitions, node_of(decision.node) or ""
    match decision.kind:
        case "call":
            twice = [x for x in decision.options if len(set(x.split("+"))) <= x.count("+")]
            yield Promise.OFFERED, [x for x in decision.options[::-1] if x not in twice]
            yield Promise.REPEATED, twice
        case "choice" | "approval":
            yield Promise.OFFERED, decision.options
        case "shape":
            yield Promise.FAINT, decision.options
        case "text" | "number":
            near = comparisons.after(node, definitions.get(node, ()))
            own = comparisons.with_field(decision.field) if decision.field else near
            yield Promise.COMPARED, _of_its_kind(decision, own)
            others = [*near, *comparisons.anywhere(list(definitions.values()))]
            yield Promise.FAINT, _of_its_kind(decision, others)


def _of_its_kind(decision: Decision, constants: list[Constant]) -> list[str]:
    """A number is tried on both sides of the comparison. Text may be read as one too."""
    words = [as_option(each) for each in constants if isinstance(each, str)]
    limits = [each for each in constants if not isinstance(each, str)]
    numbers = [x for limit in limits for x in _around(limit)]
    if decision.kind == "number":
        return list(dict.fromkeys(map(json.dumps, numbers)))
    return list(dict.fromkeys(words or ([] if decision.field else map(json.dumps, numbers))))


def _around(limit: int | float) -> tuple[int | float, ...]:
    step = 1 if limit == round(limit) else 0.01
    return round(limit + step, 6), round(limit - step, 6), limit
