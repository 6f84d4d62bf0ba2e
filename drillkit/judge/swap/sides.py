"""What each side of a swap does alone, read in one vocabulary with the swapped runs."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.judge.baseline.claims import Claims
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.baseline.variation import widened
from drillkit.judge.normalize.ids import Reader
from drillkit.judge.normalize.rules import Allowance, Place, Rule
from drillkit.judge.normalize.shapes import MASKED, canonical
from drillkit.judge.normalize.view import View
from drillkit.judge.swap.decisions import parsed_json
from drillkit.records.calls import ModelCall, Source
from drillkit.records.history import History
from drillkit.records.results import Mask


class ToolUse(NamedTuple):
    """A tool that a model called, with its arguments as a shape."""

    place: Place
    shape: JsonValue
    call: ModelCall


class Run:
    """A history's effects, outcome and tool calls."""

    def __init__(self, view: View) -> None:
        self.view, self.history = view, view.history
        self.is_new, self.draw = self.history.trial.swap == "alone", self.history.trial.draw
        uses = (
            ToolUse(place, view.shaper.shape(each.arguments, place).shape, call)
            for call in self.history.answers
            for each in call.tool_calls
            for place in [Place.of(f"tool/{each.name}")]
        )
        self.tool_uses = [use for use in uses if use.shape != MASKED]
        self.tool_texts = {(use.place.exact, canonical(use.shape)) for use in self.tool_uses}

    def written(self, source: Source | None = None) -> Iterator[str]:
        """The texts that its models were free to word, without ids and times."""
        for call in (each for each in self.history.answers if source in (None, each.source)):
            pending = [parsed_json(call.text) or call.text, *(x.arguments for x in call.tool_calls)]
            while pending:
                value = pending.pop()
                if isinstance(value, dict | list):
                    pending += value.values() if isinstance(value, dict) else value
                elif isinstance(value, str) and value not in call.labels:
                    yield self.view.template(value)


class Sides:
    def __init__(self, old: Expectation, new: Expectation, draws: Sequence[History] = ()) -> None:
        """`draws` are further runs on one side alone, in which a sampling model said otherwise."""
        self.old, self.new, self.scenario = old, new, old.scenario
        self._vocabulary = old.vocabulary | new.vocabulary
        learned = {at: widened(old.rules.learned.get(at), x) for at, x in new.rules.learned.items()}
        self._rules = old.rules.adding(learned).anchored(new.rules.anchors)
        self._unsteady = sorted(self._unsteady_tools(old) | self._unsteady_tools(new))
        self._rules = self._rules.adding(dict.fromkeys(self._unsteady, Allowance(Rule.IGNORED)))
        self._runs = [self.read(each) for each in (old.baseline, new.baseline, *draws)]
        self.alone = _distinct(self._runs)
        others = map(self.read, (*old.baselines[1:], *new.baselines[1:]))
        self.claims = Claims([run.view for run in (*self._runs, *others)])

    @property
    def masks(self) -> list[Mask]:
        what = "its calls, as runs with no kill do"
        tools = [Mask(where=place.removesuffix(":"), what=what) for place in self._unsteady]
        return list(dict.fromkeys([*self.old.masks, *self.new.masks, *tools]))

    def read(self, history: History) -> Run:
        return Run(View(Reader(self._vocabulary, history), self._rules))

    def run_on(self, new: bool, draw: int) -> Run:
        """The run on one side alone that got the same first answers, or else any."""
        runs = [run for run in self._runs if run.is_new == new]
        return next((run for run in runs if run.draw == draw), runs[0])

    def without(self, draw: int) -> "Sides":
        """To measure a run against the others of its kind, and not against its own twin."""
        sides = copy.copy(self)
        sides.alone = _distinct([run for run in self._runs if run.draw != draw]) or self.alone
        return sides

    def _unsteady_tools(self, side: Expectation) -> set[str]:
        calls = [self.read(each).tool_texts for each in side.baselines]
        return {place for place, _ in set.union(*calls) - set.intersection(*calls)}


def _distinct(runs: Sequence[Run]) -> list[Run]:
    alike: defaultdict[object, list[Run]] = defaultdict(list)
    for run in runs:
        shapes = tuple(subject.shape for subject in run.view.subjects)
        alike[run.is_new, shapes, frozenset(run.tool_texts)].append(run)
    return [first for first, *_ in alike.values()]
