"""What the baselines agree on, and what varies between them with no kill at all."""

import functools
import re
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from drillkit.common.collector import collector_paused
from drillkit.common.wording import brief
from drillkit.judge.baseline.claims import Claims
from drillkit.judge.baseline.masks import declared_masks, seen_in
from drillkit.judge.baseline.shared_lists import shared_lists
from drillkit.judge.baseline.undeclared import with_undeclared
from drillkit.judge.baseline.variation import narrowest, widened
from drillkit.judge.compare.differences import Difference
from drillkit.judge.compare.interim import Interim
from drillkit.judge.compare.order import Order
from drillkit.judge.compare.pairs import Comparison, Pair, compare
from drillkit.judge.normalize.ids import Reader
from drillkit.judge.normalize.rules import Allowance, Rule, Rules
from drillkit.judge.normalize.shapes import MASKED, canonical
from drillkit.judge.normalize.view import PRINTED, THREAD, View
from drillkit.judge.normalize.vocabulary import Vocabulary
from drillkit.records.history import History
from drillkit.records.results import Mask
from drillkit.records.verdicts import Doubt
from drillkit.scenario.schema import Scenario
from drillkit.scenario.values import Margin

_ROUNDS = 8  # A rule can uncover the next difference, as when a list must first be unordered.
_UNORDERED = Allowance(Rule.UNORDERED)
_DURATION = re.compile(r"PT(?:\d+M)?\d+\.?(\d*)S")  # as Pydantic writes a timedelta
_ALL_MASKED = Doubt(
    code="nothing-to-compare",
    message="All that the target did, stored and printed either differs between runs with no kill "
    "or is listed under compare.ignore, so a damaged run would look like a good one. Ignore less, "
    "or have it leave a result that is the same in each run.",
)


class Expectation:
    @collector_paused()
    def __init__(self, baselines: Sequence[History], scenario: Scenario) -> None:
        self.scenario, self.baselines, self.baseline = scenario, tuple(baselines), baselines[0]
        self.vocabulary = Vocabulary.learn(baselines)
        self._readers = [Reader(self.vocabulary, each) for each in baselines]
        self._last_views: list[View] = []
        self.rules = Rules.of(scenario)
        self._anchor_margins()
        self._doubts: dict[str, Doubt] = {}
        self._varying: dict[str, Allowance] = {}
        views = self._views(self.rules)
        # A set may come back from a checkpoint as a list in any order.
        sets = {place for view in views for place in view.shaper.set_places}
        self.rules = self.rules.adding(dict.fromkeys(sets, _UNORDERED))
        self._shared = shared_lists(views[0])
        self.rules = self.rules.adding(dict.fromkeys(self._shared, _UNORDERED))
        self._renewed = views[0].ids_of_the_connection()
        self.rules = self.rules.adding(dict.fromkeys(self._renewed, Allowance(Rule.VARIES)))
        self._sorted_by_id = _sorted_in_all(views)
        self._reconcile()
        self.view, *_ = views = self._views(self.rules)
        if not (self._doubts or scenario.checks) and _masks_hide_everything(self.view):
            self._doubts[""] = _ALL_MASKED
        self._readers, self._last_views = [], []
        self.order, self._claims, self._interim = Order(views), Claims(views), Interim(views)

    @functools.cached_property
    def with_undeclared(self) -> "Expectation":
        """With what is written outside every service. What varies there raises no doubt."""
        return Expectation([with_undeclared(each) for each in self.baselines], self.scenario)

    @property
    def doubts(self) -> list[Doubt]:
        return list(self._doubts.values())

    @property
    def varying(self) -> set[str]:
        """The places that differ between these runs in more than order, which timing decides."""
        return {place for place, allowed in self._varying.items() if allowed != _UNORDERED}

    @property
    def masks(self) -> list[Mask]:
        return list(dict.fromkeys([*declared_masks(self.scenario), *self._learned_masks()]))

    @property
    def needs_more_runs(self) -> bool:
        """A short list that is sorted by random ids may so far have kept its order by chance."""
        return bool(self._sorted_by_id - self.rules.learned.keys())

    @collector_paused()
    def compare(self, history: History) -> Comparison:
        view = View(Reader(self.vocabulary, history), self.rules)
        comparison = compare(self.view, view).held_to(self._claims.broken_by(view))
        comparison.suspected.extend(self._interim.broken_by(comparison))
        return comparison

    def _learned_masks(self) -> Iterator[Mask]:
        found = [
            *seen_in(self.view),
            *((place, "a credential or id that each process may renew") for place in self._renewed),
            *((place, self._in_words(place, allowed)) for place, allowed in self._varying.items()),
            *((place, f"{Rule.UNORDERED}, as several jobs add to it") for place in self._shared),
            *((place, "its content between steps") for place in self._interim.unjudged),
            *(
                (place, "its order, among parallel effects or outside the graph")
                for place in self.order.free
            ),
        ]
        yield from (Mask(where=at.removesuffix(":"), what=what) for at, what in sorted(found))
        yield from self.with_undeclared._learned_masks() if self.baseline.undeclared else ()

    def _in_words(self, place: str, allowed: Allowance) -> str:
        form = self._claims.in_words.get(place) if allowed != _UNORDERED else None
        return f"{allowed.rule}, as runs with no kill do" + f"; it must stay {form}" * bool(form)

    def _views(self, rules: Rules) -> list[View]:
        if not self._last_views or self._last_views[0].rules != rules:
            self._last_views = [View(reader, rules) for reader in self._readers]
        return self._last_views

    def _anchor_margins(self) -> None:
        if self.rules.margins:
            self.rules = self.rules.anchored(View(self._readers[0], self.rules).shaper.measures)

    def _reconcile(self) -> None:
        for _ in range(_ROUNDS):
            self._allow_sorting_by_id()
            unequal = self._unequal(self.rules)
            before = self._varying.copy()
            for place, allowed in [found for pair in unequal for found in self._explain(pair)]:
                self._varying[place] = widened(self._varying.get(place), allowed)
            if self._varying == before:
                break
            self.rules = self.rules.adding(self._varying)
            self._anchor_margins()  # The items of a list that is now unordered have other places.
        self.is_reconciled = not unequal
        for pair in unequal:
            self._doubt_count(pair)

    def _unequal(self, rules: Rules) -> list[Pair]:
        first, *rest = self._views(rules)
        return [pair for view in rest for pair in compare(first, view).unequal]

    def _allow_sorting_by_id(self) -> None:
        """A list that is sorted by random ids has a random order, however faithful the run."""

        def differences(places: set[str]) -> int:
            rules = self.rules.adding(dict.fromkeys(places, _UNORDERED))
            return sum(len(pair.differences) for pair in self._unequal(rules))

        needed = self._sorted_by_id - self.rules.learned.keys()
        fewest = differences(needed) if needed else 0
        for place in sorted(needed):
            if differences(needed - {place}) <= fewest:
                needed.remove(place)
        self._varying |= dict.fromkeys(needed, _UNORDERED)
        self.rules = self.rules.adding(self._varying)

    def _explain(self, pair: Pair) -> Iterator[tuple[str, Allowance]]:
        if pair.mark != "changed" and (pair.is_effect or pair.subject.where == PRINTED):
            if pair.is_effect:
                self._doubt_count(pair)
            yield pair.subject.shaped.place.exact, Allowance(Rule.IGNORED)
        for difference in pair.differences:
            place, allowed = narrowest(difference, self._varying)
            if margin := self.rules.margin_at(difference.place):
                self._doubt_margin(difference, margin)
            elif pair.is_effect and not _is_a_measured_duration(difference):
                self._doubt_value(pair, difference, place, allowed.rule)
            yield place, allowed

    def _doubt_value(self, pair: Pair, difference: Difference, place: str, rule: Rule) -> None:
        key = "unordered" if rule is Rule.UNORDERED else "ignore"
        as_id = " (or under ids, if it is an id)" if rule is not Rule.UNORDERED else ""
        self._doubts[place] = Doubt(
            code="effect-varies",
            message=f"{place} differs between runs with no kill: {brief(difference.expected)}, "
            f"then {brief(difference.actual)}. Damage to this part of {pair.subject.operation} "
            f"could not be told from chance. If it may vary, declare it{as_id}:",
            detail=f"compare:\n  {key}: [{canonical(place)}]",
        )

    def _doubt_margin(self, difference: Difference, margin: Margin) -> None:
        place = difference.place
        self._doubts[place.general] = Doubt(
            code="beyond-tolerance",
            message=f"{place.exact} differs between runs with no kill by more than its tolerance "
            f"of {margin}: {brief(difference.expected)}, then {brief(difference.actual)}. Widen "
            "the tolerance, or list the place under compare.ignore.",
        )

    def _doubt_count(self, pair: Pair) -> None:
        subject = pair.subject
        self._doubts[subject.where] = Doubt(
            code="baselines-differ",
            message=f"Runs with no kill do not agree on {subject.operation}: it is not there "
            "equally often in each. Make the pipeline repeatable, check that it keeps nothing "
            "outside its workspace, or leave this out of the comparison:",
            detail=f"compare:\n  ignore: [{canonical(subject.where)}]",
        )


def _masks_hide_everything(view: View) -> bool:
    history = view.history
    had_content = history.effects or _has_content([history.last.result, *history.states.values()])
    shapes = [each.shaped.shape for each in view.subjects]
    return bool(had_content) and not view.effects and not _has_content(shapes)


def _has_content(values: Sequence[JsonValue]) -> bool:
    return any(
        _has_content([item for key, item in value.items() if key != THREAD])
        if isinstance(value, dict)
        else value not in (None, MASKED)
        for value in values
    )


def _sorted_in_all(views: Sequence[View]) -> set[str]:
    return {
        place
        for place, ways in views[0].shaper.sortings.items()
        if ways.intersection(*(view.shaper.sortings.get(place, ()) for view in views))
    }


def _is_a_measured_duration(difference: Difference) -> bool:
    """Like a reading of the clock, it is expected to vary. A set one is round."""
    one, other = (_DURATION.fullmatch(str(x)) for x in (difference.expected, difference.actual))
    return bool(one and other and max(len(one[1]), len(other[1])) > 3)
