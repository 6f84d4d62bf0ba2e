"""The first decision at which a swapped run left the baseline, with both sides' answers."""

from collections import Counter

from pydantic import JsonValue

from drillkit.common.wording import brief
from drillkit.judge.baseline.sampling import kept_answers
from drillkit.judge.compare.differences import ABSENT
from drillkit.judge.compare.pairs import Comparison, compare
from drillkit.judge.normalize.shapes import canonical
from drillkit.judge.swap.decisions import parsed_json
from drillkit.judge.swap.sides import Run
from drillkit.records.calls import ModelCall
from drillkit.records.points import node_of
from drillkit.records.swaps import Departure

_WIDTH = 400
_NOT_ASKED = "(not asked)"


def departure(swapped: Run, old: Run, new: Run) -> Departure | None:
    return _in_answers(swapped, old, new) or _in_values(swapped, old, new)


def _answer_of(call: ModelCall, run: Run) -> JsonValue:
    """Without ids, times, or the spacing of JSON."""
    calls = [[each.name, each.arguments] for each in call.tool_calls]
    return run.view.template(canonical([parsed_json(call.text) or call.text, *calls]))


def _in_answers(swapped: Run, old: Run, new: Run) -> Departure | None:
    turns: Counter[str | None] = Counter()
    for call in kept_answers(swapped.history):
        node = node_of(call.task)
        olds, news = (_counterpart(call, turns[node], side) for side in (old, new))
        turns[node] += 1
        # A question that only a resume asks has no answer to be set beside.
        if olds and _answer_of(olds, old) != _answer_of(call, swapped):
            return Departure(
                trial=swapped.history.trial.name,
                node=node,
                question=_cut(call.prompt),
                old=_said(olds),
                swapped=_said(call),
                new=_said(news),
            )
    return None


def _counterpart(call: ModelCall, turn: int, side: Run) -> ModelCall | None:
    """The side's answer to the same question, or else in the same turn of the same node."""
    own = [each for each in side.history.answers if node_of(each.task) == node_of(call.task)]
    in_turn = own[turn : turn + 1]
    same = (each for each in (*in_turn, *own) if each.question == call.question)
    return next(same, next(iter(in_turn), None))


def _in_values(swapped: Run, old: Run, new: Run) -> Departure | None:
    """Where the models agree, the new build or its embeddings made the difference."""
    on_old = compare(old.view, swapped.view)
    if not on_old.unequal:
        return None
    pair = on_old.by_arrival(on_old.unequal)[0]
    subject, on_new = pair.subject, compare(new.view, swapped.view)
    if pair.differences:
        place, was, now, *_ = pair.differences[0]
        question, alone = place.exact, _at(place.exact, on_new, now)
    else:
        was, now = (side.value if side else ABSENT for side in (pair.expected, pair.actual))
        values = (each.value for each in new.view.subjects if each.operation == subject.operation)
        question, alone = subject.operation, next(values, ABSENT)
    return Departure(
        trial=swapped.history.trial.name,
        node=subject.node,
        question=question,
        old=_shown(was),
        swapped=_shown(now),
        new=_shown(alone),
    )


def _at(place: str, comparison: Comparison, own: JsonValue) -> JsonValue:
    differences = (each for pair in comparison.unequal for each in pair.differences)
    return next((each.expected for each in differences if each.place.exact == place), own)


def _shown(value: JsonValue) -> str:
    return "(nothing)" if value == ABSENT else brief(value, _WIDTH)


def _said(call: ModelCall | None) -> str:
    if call is None:
        return _NOT_ASKED
    calls = (f"{each.name}({brief(each.arguments, _WIDTH)})" for each in call.tool_calls)
    return _cut(" ".join(filter(None, (call.text, *calls))))


def _cut(text: str) -> str:
    return text if len(text) <= _WIDTH else text[: _WIDTH - 1] + "…"
