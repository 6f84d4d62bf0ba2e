"""Which points to try, and on which hash seeds."""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from drillkit.plan.points import Candidate
from drillkit.plan.priorities import LAST_RISKY_RANK, Priorities
from drillkit.plan.spread import Spread
from drillkit.records.faults import Manner
from drillkit.records.history import History
from drillkit.records.points import Point, PointKind, node_path

DEFAULT_KILLS = 300
MAX_OTHER_PAIRS = 100
_SEEDS = 3
_ALWAYS_FAVOURED = 20
_UNRANKED = 100
_OF_A_VARIANT = 1 / 4
# About half of all points, so that the two seeds share the work.
_ON_THE_THIRD_SEED = (PointKind.RECEIVED, PointKind.RETURNED, PointKind.SAVED)

Kills = tuple[Point, ...]
Urgency = tuple[float, float]
"""When a point was last tried, and its rank among the priorities. The lowest goes first."""


def hash_seeds(seed: int) -> tuple[int, ...]:
    """One for each baseline. Trials use the same few, so each was seen with no kill."""
    return tuple(random.Random(f"hash seeds {seed}").sample(range(1, 2**32), _SEEDS))


def seeds_for(kills: Kills, seeds: Sequence[int], manner: Manner | None = None) -> tuple[int, ...]:
    """Each effect is repeated on both other seeds, since a small set often iterates alike."""
    first, *others = seeds
    if not kills:
        return (first,)
    point = kills[0]
    if point.late or (point.kind in _ON_THE_THIRD_SEED and not point.unsaved):
        others.reverse()
    resumes = len(manner.lives) - 1 if manner else len(kills)
    return (first, *(others[life % len(others)] for life in range(resumes)))


def choose(
    candidates: Sequence[Candidate],
    limit: int,
    seed: int,
    last_tried: Mapping[str, float] | None = None,
    priorities: Priorities | None = None,
) -> list[Candidate]:
    """The most urgent, and among equals a weighted sample; in the order given."""
    return list(choose_with_urgency(candidates, limit, seed, last_tried, priorities))


def choose_with_urgency(
    candidates: Sequence[Candidate],
    limit: int,
    seed: int,
    last_tried: Mapping[str, float] | None,
    priorities: Priorities | None,
    spread: Spread | None = None,
) -> dict[Candidate, Urgency]:
    draws = random.Random(f"kills {seed}")
    # The rounds of a loop are more telling than one point, but far less than as many others.
    kin = Counter(map(_kind_of, candidates))
    weights = {each: each.weight / math.sqrt(kin[_kind_of(each)]) for each in candidates}
    # A real crash is likelier to leave a state that lasts through more points.
    weights = {each: weight * (1 + len(each.stands_for)) for each, weight in weights.items()}
    lots = {each: draws.random() for each in candidates}

    def draw(candidate: Candidate) -> float:
        return -math.pow(lots[candidate], 1 / weights[candidate])

    drawn = sorted(candidates, key=draw)
    ranks = priorities.ranks(drawn) if priorities else {}
    # Many failures, effects or tool calls must not crowd out every other point.
    room = max(_ALWAYS_FAVOURED, min(limit, len(drawn)) // 2)
    favoured = {each: ranks[each] for each in sorted(ranks, key=ranks.__getitem__)[:room]}
    best_last = sorted(
        drawn, key=lambda x: (x.in_every_baseline, -ranks.get(x, math.inf), x.weight)
    )
    best = {each.path: each for each in best_last}
    if len(best) > 1:  # A small sample must not leave a whole path out.
        favoured |= dict.fromkeys(best.values(), -1)
    # Once a point has passed, its other variants seldom fail.
    places = {(each.path, each.point.place) for each in favoured}
    variants = {x for x in drawn if x not in favoured and (x.path, x.point.place) in places}
    weights |= {each: weights[each] * _OF_A_VARIANT for each in variants}
    urgency = {
        each: ((last_tried or {}).get(each.name, 0), favoured.get(each, _UNRANKED))
        for each in sorted(drawn, key=draw)
    }
    in_order = sorted(urgency, key=urgency.__getitem__)
    if spread:
        # The most telling point, each path's best and those likely to fail keep their places.
        needed = {*in_order[:1], *(x for x, rank in favoured.items() if rank <= LAST_RISKY_RANK)}
        turns = spread.turns(in_order, needed)
        in_order.sort(key=lambda each: (urgency[each][0], turns[each]))
    chosen = set(in_order[:limit])
    urgency |= {each: (urgency[each][0], _UNRANKED + 1) for each in variants}
    return {each: urgency[each] for each in candidates if each in chosen}


def telling_first(chosen: Sequence[Candidate], seeds: Sequence[int]) -> list[int]:
    """Indexes in the order to run. Equal weights alternate seeds, to keep every slot busy."""
    rounds: Counter[object] = Counter()
    turns: Counter[object] = Counter()
    ranks = []
    for each in chosen:
        rounds[kind := _kind_of(each)] += 1
        weight = each.weight / rounds[kind]
        turns[lane := (weight, seeds_for((each.point,), seeds))] += 1
        ranks.append((-weight, turns[lane]))
    return sorted(range(len(chosen)), key=ranks.__getitem__)


def _kind_of(candidate: Candidate) -> tuple[str, str]:
    """What a point shares with those of other rounds of its loop, and of its sibling branches."""
    return candidate.path, node_path(candidate.point.name)


def second_kills(
    history: History, seed: int, at: Point | None = None
) -> tuple[Kills | None, Kills | None]:
    """For a trial of one kill: the same point again, and one other, where its resume met them.

    The first kill is the trial's own, or `at` a point with the same crash state.
    """
    (first,) = [at] if at else history.trial.points
    places = set(history.last.points)
    again = next((each for each in (first.in_first_round(), first) if each.place in places), None)
    others = sorted(places - {again.place} if again else places)
    twice = (first, again) if again else None
    if not others:
        return twice, None
    other = Point.parse(random.Random(f"pair {seed} {first.name}").choice(others))
    return twice, (replace(first, late=False), other)


def choose_pairs(pairs: Sequence[Kills], seed: int) -> list[Kills]:
    distinct = sorted(set(pairs), key=lambda kills: [point.name for point in kills])
    count = min((len(distinct) + 1) // 2, MAX_OTHER_PAIRS)
    return random.Random(f"pairs {seed}").sample(distinct, count)
