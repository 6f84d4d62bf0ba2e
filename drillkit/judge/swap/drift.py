"""The decisions of a swapped run that neither side makes alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.common.wording import brief
from drillkit.judge.compare.differences import ABSENT, RELINKED
from drillkit.judge.compare.pairs import Comparison, Pair
from drillkit.judge.normalize.rules import Place
from drillkit.judge.normalize.view import OUTCOME_IN_WORDS, PRINTED, STATE, Subject
from drillkit.judge.swap.decisions import Drift, Known, Scales, closest_to
from drillkit.judge.swap.sides import Run, ToolUse
from drillkit.records.points import node_of

Beside = Sequence[tuple[Run, Comparison]]
"""The swapped run beside each run on one side alone."""
_MISSING = {
    STATE: "A thread that each side stores alone is missing.",
    PRINTED: "A line that each side prints alone is missing.",
}


class Stray(NamedTuple):
    node: str | None
    subject: str
    what: str


def first_stray(swapped: Run, beside: Beside, scales: Scales) -> Stray | None:
    """Effects come first, since they are what harms."""

    def strays() -> Iterator[Stray | None]:
        view, alone = swapped.view, [run for run, _ in beside]
        yield from _in_subjects(view.effects, swapped, beside, scales)
        yield from _replaced(beside, scales)
        yield from (_in_tool_use(use, alone, scales) for use in swapped.tool_uses)
        outcome = sorted(view.subjects[len(view.effects) :], key=lambda x: x.where != STATE)
        yield from _in_subjects(outcome, swapped, beside, scales)
        for where, what in _MISSING.items():
            own, *usual = (_count(where, run) for run in (swapped, *alone))
            if own < min(usual):
                yield Stray(None, where, what)
        yield from _broken_links(swapped, alone)

    return next(filter(None, strays()), None)


def _count(where: str, run: Run) -> int:
    return sum(each.where == where and not each.is_optional for each in run.view.subjects)


def stray_effect(swapped: Run, beside: Beside, scales: Scales, before: float) -> Stray | None:
    """Among the effects up to some time, for a run whose later course says nothing."""
    early = [each for each in swapped.view.effects if each.attempts[0].at < before]
    return next(filter(None, _in_subjects(early, swapped, beside, scales)), None)


def _in_subjects(
    subjects: Sequence[Subject], swapped: Run, beside: Beside, scales: Scales
) -> Iterator[Stray | None]:
    partners = [(run, {pair.actual: pair for pair in each.pairs}) for run, each in beside]
    for subject in subjects:
        yield _in_subject(subject, [(run, x[subject]) for run, x in partners], swapped, scales)


def _in_subject(
    subject: Subject, pairs: list[tuple[Run, Pair]], swapped: Run, scales: Scales
) -> Stray | None:
    if any(pair.mark in ("same", "tolerated") for _, pair in pairs):
        return None
    shaped = subject.shaped
    known = [
        Known(run.is_new, partner.shaped.shape)
        for run, pair in pairs
        if (partner := pair.expected or _alike(subject, run))
    ]
    if not known:
        what = (
            f"{subject.operation} {brief(subject.value, 80)} is something that neither side does."
        )
        return Stray(subject.node, subject.operation, what)
    if drift := scales.drift(shaped.shape, known, shaped.place):
        node = subject.node or _writer(drift.place, swapped)
        return Stray(node, subject.operation, _in_words(subject.operation, drift))
    links = (each for _, pair in pairs for each in pair.differences if each.is_link)
    return _relinked(link.place.exact, subject.node) if (link := next(links, None)) else None


def _alike(subject: Subject, run: Run) -> Subject | None:
    """For a repeat that the count allows."""
    effects = run.view.effects if subject.attempts else ()
    return next((each for each in effects if each.operation == subject.operation), None)


def _replaced(beside: Beside, scales: Scales) -> Iterator[Stray]:
    """An effect that both sides make, in whose place stands one that only one of them makes."""
    unmatched = [
        Counter(pair.expected.shape for pair in each.unequal if pair.expected and pair.is_effect)
        for _, each in beside
    ]
    for pair in beside[0][1].unequal:
        old, new = pair.expected, pair.actual
        if old and pair.is_effect and all(each[old.shape] for each in unmatched):
            known = [Known(is_new, old.shaped.shape) for is_new in (False, True)]
            if drift := scales.drift(new.shaped.shape if new else ABSENT, known, old.shaped.place):
                yield Stray(old.node, old.operation, _in_words(old.operation, drift))


def _in_tool_use(use: ToolUse, alone: Sequence[Run], scales: Scales) -> Stray | None:
    name, node = use.place.name.removeprefix("tool/"), node_of(use.call.task)
    known = []
    for run in alone:
        if shapes := [each.shape for each in run.tool_uses if each.place == use.place]:
            nearest = use.shape if use.shape in shapes else closest_to(use.shape, shapes, 0)
            known.append(Known(run.is_new, nearest))
    if not known:
        return Stray(node, f"tool/{name}", f"The model called {name}, which neither does alone.")
    drift = scales.drift(use.shape, known, use.place)
    return drift and Stray(node, f"tool/{name}", _in_words(f"The model's call of {name}", drift))


def _broken_links(swapped: Run, alone: Sequence[Run]) -> Iterator[Stray]:
    """Ids that each side passes from one place to another, in values that mix the sides."""
    own, usual = swapped.view.ids_by_place(), [run.view.ids_by_place() for run in alone]
    places_of: defaultdict[str, set[str]] = defaultdict(set)
    for place, ids in usual[0].items():
        for each in ids:
            places_of[each].add(place)
    everywhere = set(own).intersection(*usual)
    for place in sorted(everywhere):
        for source in places_of[min(usual[0][place])] & everywhere:
            if all(each[place] <= each[source] for each in usual) and own[place] - own[source]:
                yield _relinked(place, _writer(Place(place, place), swapped))


def _relinked(place: str, node: str | None) -> Stray:
    return Stray(node, place.partition(":")[0], f"{place} {RELINKED}.")


def _writer(place: Place, swapped: Run) -> str | None:
    """The last node to write the field of the state that holds this place."""
    field = place.field.partition(".")[0]
    tasks = [task for life in swapped.history.lives for task in life.tasks if field in task.wrote]
    return node_of(tasks[-1].name) if tasks else None


def _in_words(subject: str, drift: Drift) -> str:
    def said(value: JsonValue) -> str:
        return "nothing" if value == ABSENT else brief(value)

    old, new = (
        next((said(value) for side, value in drift.known if side == is_new), "nothing")
        for is_new in (False, True)
    )
    field = drift.place.field or "its content"
    alone = (
        f"Each side alone has {old}."
        if old == new
        else f"Alone, the old side has {old} and the new {new}."
    )
    name = OUTCOME_IN_WORDS.get(subject, subject)
    return f"{name} has {said(drift.value)} as {field}. {alone}"
