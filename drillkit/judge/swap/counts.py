"""More or fewer effects than either side makes alone."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from drillkit.judge.compare.damage import across_lives
from drillkit.judge.normalize.view import Subject, View, grouped
from drillkit.judge.swap.decisions import Known, Scales
from drillkit.judge.swap.sides import Run

Key = Callable[[Subject], str]


class Miscount(NamedTuple):
    effects: list[Subject]
    """The swapped run's, for a surplus; for a shortfall, those of a run alone."""
    made: int
    limit: int
    """The most, or the fewest, that a side makes alone."""

    @property
    def name(self) -> str:
        return " or ".join(dict.fromkeys(each.operation for each in self.effects))


def surplus(swapped: Run, alone: Sequence[Run], scales: Scales) -> list[Miscount]:
    """By the finest count that shows one. The sides may differ in which effect they make."""
    effects = list(_without_reworded_repeats(swapped.view, scales))
    usual = [run.view.effects for run in alone]

    def over(key: Key, counts: Callable[[list[Subject], int], object]) -> list[Miscount]:
        others = [grouped(each, key) for each in usual]
        return [
            Miscount(group, len(group), most)
            for name, group in grouped(effects, key).items()
            if len(group) > (most := max(len(each[name]) for each in others))
            and counts(group, most)
        ]

    return (
        over(lambda effect: effect.operation, lambda _, most: most)
        or over(lambda effect: effect.shape, lambda _, most: most)
        or over(_choice_among(alone), lambda _, most: most)
        or over(lambda effect: effect.node or "", lambda group, _: across_lives(group))
        or over(lambda _: "", lambda *_: True)
    )


def shortfall(swapped: Run, alone: Sequence[Run]) -> list[Miscount]:
    effects, usual = _promised(swapped.view), [_promised(run.view) for run in alone]

    def under(key: Key) -> list[Miscount]:
        own, others = grouped(effects, key), [grouped(each, key) for each in usual]
        return [
            Miscount(group, len(own[name]), fewest)
            for name, group in others[0].items()
            if len(own[name]) < (fewest := min(len(each.get(name, ())) for each in others))
        ]

    return under(_choice_among(alone)) or under(lambda _: "")


def _choice_among(alone: Sequence[Run]) -> Key:
    """One name for the operations that the sides make in each other's place."""
    old, new = (
        list(dict.fromkeys(each.operation for each in run.view.effects))
        for run in (next(run for run in alone if run.is_new == side) for side in (False, True))
    )
    names: dict[str, str] = {}
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        olds = [each for each in old[start:end] if each not in new]
        news = [each for each in new[new_start:new_end] if each not in old]
        if len(olds) == len(news):
            names.update(zip(news, olds, strict=True))
        elif olds and news:
            names |= dict.fromkeys((*olds, *news), olds[0])
    return lambda effect: names.get(effect.operation, effect.operation)


def _promised(view: View) -> list[Subject]:
    return [each for each in view.effects if not view.rules.may_lose(each.attempts[0])]


def _without_reworded_repeats(view: View, scales: Scales) -> Iterator[Subject]:
    """Where a service may repeat a delivery, the new model may word the repeat otherwise."""
    earlier: defaultdict[object, list[Subject]] = defaultdict(list)
    for effect in view.effects:
        twins, shaped = earlier[effect.operation, effect.node], effect.shaped
        is_repeat = view.rules.may_repeat(effect.attempts[0]) and any(
            twin.attempts[0].life < effect.attempts[0].life
            and not scales.drift(shaped.shape, [Known(False, twin.shaped.shape)], shaped.place)
            for twin in twins
        )
        if not is_repeat:
            twins.append(effect)
            yield effect
