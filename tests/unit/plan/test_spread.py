"""A small sample of kills gives each boundary of a swap one trial before any gets a second."""

import pytest
from recordings import recording

from drillkit.plan.points import find_points
from drillkit.plan.priorities import Priorities
from drillkit.plan.risks import Aftermath, Risk
from drillkit.plan.spread import Spread
from drillkit.plan.trials import choose_with_urgency

NODES = ["order_part", "estimate", "invoice", "write_letter", "notify"]
BOUNDARIES = [*NODES, "__end__"]
OF_ONE_BOUNDARY = {"before:invoice", "returned:invoice"}


def sample(limit, seed, is_hot=False, last_tried=None, **priorities):
    baselines = recording("example-swap-contract").baselines
    spread = Spread({"": baselines[0]}, is_hot)
    points, first = find_points(baselines), Priorities(**priorities)
    return [x.point for x in choose_with_urgency(points, limit, seed, last_tried, first, spread)]


def boundary(point):
    if point.task not in NODES:
        return "__end__" if point.kind in ("finished", "exit") else NODES[0]
    return BOUNDARIES[NODES.index(point.task) + (point.kind in ("written", "saved"))]


@pytest.mark.parametrize("limit", [3, 6, 12])
def test_no_boundary_is_two_kills_ahead_of_another(limit):
    for seed in range(20):
        tried = [*map(boundary, sample(limit, seed))]
        counts = [*map(tried.count, BOUNDARIES)]
        assert (sum(counts), max(counts) - min(counts) <= 1) == (limit, True)


def test_the_end_comes_early_since_no_hot_swap_tries_it():
    for seed in range(20):
        assert "__end__" in map(boundary, sample(2, seed, is_hot=True))


@pytest.mark.parametrize("why", ["witnesses", "failed"])
def test_what_has_failed_before_is_still_tried(why):
    assert {each.name for each in sample(2, 1, **{why: OF_ONE_BOUNDARY})} == OF_ONE_BOUNDARY


@pytest.mark.parametrize("risk", [Risk.UNPROTECTED, Risk.UNSTEADY])
def test_each_risky_effect_of_one_step_is_still_tried(risk):
    aftermaths = {"": {each: Aftermath((each,), risk) for each in OF_ONE_BOUNDARY}}
    assert {each.place for each in sample(2, 1, aftermaths=aftermaths)} == OF_ONE_BOUNDARY


def test_a_schedule_still_works_through_all_points():
    every, last_tried = sample(300, 1), {}
    for day in range(1, len(every) // 4 + 2):
        last_tried |= {each.name: day for each in sample(4, day, last_tried=last_tried)}
    assert len(last_tried) == len(every)
