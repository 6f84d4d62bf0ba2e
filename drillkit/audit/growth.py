"""The size of each field, step by step: what only grows, and what is over its budget."""

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from drillkit.audit.remarks import INPUT, actors, remark, writers
from drillkit.common.wording import count, listing, size
from drillkit.records.audit import Remark, RemarkKind
from drillkit.records.calls import CHARACTERS_PER_TOKEN
from drillkit.records.study import Step, Study
from drillkit.scenario.keys.audit import WHOLE_STATE
from drillkit.scenario.schema import Scenario

_USUAL_CONTEXT_TOKENS = 128_000
# A few small additions are no trend. Many are, and so are a few large ones.
_MANY_GAINS, _FEW_GAINS, _LARGE_BYTES = 8, 4, 2000
_PRUNED = 0.9
_LEVELLED = 0.1


class Reading(NamedTuple):
    step: int
    stored: int
    characters: int


def numbered(study: Study) -> Iterator[tuple[int, Step]]:
    """Steps count through all graphs. The start of a call has the number of the step before it."""
    number = 0
    for step in study.steps:
        number += bool(step.tasks or step.writes)
        yield number, step


def series(study: Study) -> dict[tuple[str, str], list[Reading]]:
    """By graph and field, in the thread in which it grew largest."""
    by_run = defaultdict(list)
    for number, step in numbered(study):
        for each in step.sizes:
            reading = Reading(number, each.stored, each.characters)
            by_run[step.graph, each.field, step.run].append(reading)
    largest_last = sorted(by_run, key=lambda key: _peak(by_run[key]))
    return {key[:2]: by_run[key] for key in largest_last}


def accumulation(study: Study, scenario: Scenario) -> Iterator[Remark]:
    by_field = writers(study)
    growing = {field: x for (_, field), x in series(study).items() if _only_grows(x)}
    for field, readings in growing.items():
        first, last = readings[0], readings[-1]
        nodes = [each for each in by_field[field] if each != INPUT] or [INPUT]
        evidence = (
            f"It grew from {size(first.stored)} to {size(last.stored)} in "
            f"{count(len(readings) - 1, 'write')} by {listing(nodes)}, and was never pruned. "
            + _projection(first, last, scenario)
        )
        remedy = (
            "Keep a window or a summary, with a reducer that trims. Store the full record outside "
            "the state."
        )
        yield remark(RemarkKind.GROWING_FIELD, "accumulates", field, nodes, evidence, remedy)


def over_budget(study: Study, scenario: Scenario) -> Iterator[Remark]:
    for field, budget in scenario.audit.max_size.items():
        held: defaultdict[str, dict[str, int]] = defaultdict(dict)
        first: Step | None = None
        peak, largest = 0, field
        for step in study.steps:
            sizes = held[step.run]
            sizes |= {x.field: x.stored for x in step.sizes if field in (x.field, WHOLE_STATE)}
            if (total := sum(sizes.values())) > max(budget, peak):
                first, peak, largest = first or step, total, max(sizes, key=sizes.__getitem__)
        if first:
            nodes = actors(x.task for x in first.writes if field in (x.field, WHOLE_STATE))
            what = f"The state, whose largest field is {largest}," if field == WHOLE_STATE else "It"
            evidence = (
                f"{what} reached {size(peak)} against a budget of {size(budget)}. It first went "
                f"over with a write by {listing(nodes or [INPUT])}."
            )
            remedy = "Prune it, store bulk outside the state, or raise audit.max_size."
            cause = "state" if field == WHOLE_STATE else "field"
            yield remark(RemarkKind.OVER_BUDGET, cause, largest, nodes, evidence, remedy)


def _peak(readings: list[Reading]) -> int:
    return max(each.stored for each in readings)


def _only_grows(readings: list[Reading]) -> bool:
    sizes = [each.stored for each in readings]
    pairs = list(itertools.pairwise(sizes))
    changes = [new - old for old, new in pairs]
    gains = [each for each in changes if each > 0]
    if len(gains) < (_FEW_GAINS if sizes[-1] - sizes[0] >= _LARGE_BYTES else _MANY_GAINS):
        return False
    # A smaller change is an edit, such as that of an item's status.
    least = _LEVELLED * statistics.median(gains)
    is_trend = len(gains) >= 3 * sum(each <= -least for each in changes)
    was_pruned = any(new < _PRUNED * old for old, new in pairs)
    return is_trend and not (was_pruned or _has_levelled(changes, least))


def _has_levelled(changes: list[int], least: float) -> bool:
    """A window grows too, until it is full. Then it rests for longer than it has before."""
    runs = itertools.groupby(changes, lambda each: each < least)
    *earlier, last = (len(list(run)) * is_rest for is_rest, run in runs)
    is_a_short_last_word = last == 1 and changes[-1] > 0
    return last > max(earlier, default=0) and not is_a_short_last_word


def _projection(first: Reading, last: Reading, scenario: Scenario) -> str:
    stated = scenario.audit.context_tokens or scenario.model_for(False)[1].profile.context_tokens
    budget = stated or _USUAL_CONTEXT_TOKENS
    context = f"{'the' if stated else 'an assumed'} context of {budget:,} tokens"
    tokens = last.characters // CHARACTERS_PER_TOKEN
    if tokens >= budget:
        return f"At about {tokens:,} tokens, it would already overflow {context}."
    per_step = max(1, last.characters - first.characters) / max(1, last.step - first.step)
    steps = math.ceil((budget * CHARACTERS_PER_TOKEN - last.characters) / per_step)
    return (
        f"It holds about {tokens:,} tokens, and at this rate would fill {context} in "
        f"{steps:,} more {'step' if steps == 1 else 'steps'}."
    )
