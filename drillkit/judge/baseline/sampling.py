"""Tells a sampling model's own noise from damage."""

import math
from collections import defaultdict
from enum import Enum, auto
from statistics import NormalDist

from drillkit.records.calls import ModelCall
from drillkit.records.history import History
from drillkit.records.swaps import Rate

_Z = NormalDist().inv_cdf(0.975)
_FEWEST_RUNS = 3  # By chance, all of three against none of three happens one time in twenty.
_MOST_NOISE = 0.75  # Past this, a swap that always diverged would hardly stand out.


def kept_answers(history: History) -> list[ModelCall]:
    """The answers that a run went on with: not those that a kill lost, and that it asked again."""
    stored = {
        (number, task.name)
        for number, life in enumerate(history.lives)
        for task in life.tasks
        if task.stored
    }
    last_asked = {call.question: call.life for call in history.answers}

    def is_kept(call: ModelCall) -> bool:
        path = call.task.split("/")
        holders = ("/".join(path[: depth + 1]) for depth in range(len(path)))
        return last_asked[call.question] == call.life or any(
            (call.life, task) in stored for task in holders
        )

    return list(filter(is_kept, history.answers))


def redrawn(history: History) -> dict[str, tuple[int, ...]]:
    """For each question that a kill got other answers to, the variants that the run kept."""
    kept: defaultdict[str, list[int]] = defaultdict(list)
    for call in kept_answers(history):
        kept[call.question].append(call.variant)
    return {
        question: tuple(variants)
        for question, variants in sorted(kept.items())
        if any(variants) and variants != list(range(len(variants)))
    }


def rate(diverged: int, runs: int) -> Rate:
    centre = (diverged + _Z**2 / 2) / (runs + _Z**2)
    reach = _Z * math.sqrt(diverged * (runs - diverged) / runs + _Z**2 / 4) / (runs + _Z**2)
    low, high = round(max(0, centre - reach), 3), round(min(1, centre + reach), 3)
    return Rate(diverged=diverged, runs=runs, low=low, high=high)


class Culprit(Enum):
    SWAP = auto()
    NOISE = auto()
    UNCLEAR = auto()


def culprit(control: Rate, swap: Rate) -> Culprit:
    """What makes the swapped runs of a boundary diverge."""
    is_all_or_nothing = (control.diverged, swap.diverged) == (0, swap.runs)
    if swap.low > control.high or (is_all_or_nothing and swap.runs >= _FEWEST_RUNS):
        return Culprit.SWAP
    is_covered = control.diverged and swap.diverged / swap.runs <= control.high <= _MOST_NOISE
    return Culprit.NOISE if is_covered else Culprit.UNCLEAR
