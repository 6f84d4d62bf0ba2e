"""Which points a drill tries, and in which order."""

from collections import Counter

import pytest
from histories import history, post
from hypothesis import given
from hypothesis import strategies as st

from drillkit.plan.points import find_points
from drillkit.plan.priorities import Priorities
from drillkit.plan.trials import choose, hash_seeds, second_kills, seeds_for, telling_first
from drillkit.probe.core import label
from drillkit.records.history import TaskRun
from drillkit.records.points import Point, PointKind

APPLIED = "applied:pay:api:POST:/charges"


def baseline(*points, ahead=False):
    task = TaskRun(name="pay", position=[(0, 1)], started=0, ahead_of_saves=ahead)
    return history([post("/charges", task="pay")], points=points, tasks=[task])


def names(candidates):
    return [each.point.name for each in candidates]


def test_an_effect_is_also_tried_late_and_where_possible_with_saves_withheld():
    assert names(find_points([baseline(APPLIED)])) == [APPLIED, APPLIED + "+late"]
    assert APPLIED + "+unsaved+late" in names(find_points([baseline(APPLIED, ahead=True)]))


def test_the_order_in_which_branches_arrive_does_not_change_the_plan():
    points = ["before:left", "before:right", "start:run", "exit:run"]
    assert find_points([baseline(*points)]) == find_points([baseline(*reversed(points))])


def test_a_point_of_only_some_baselines_is_kept_and_marked():
    found = find_points([baseline("before:a"), baseline("before:a", "before:b")])
    assert [each.in_every_baseline for each in found] == [True, False]


def test_a_sample_is_seeded_and_favours_effects():
    candidates = find_points([baseline(APPLIED, *(f"before:n{n}" for n in range(50)))])
    assert (
        choose(candidates, 5, seed=1) == choose(candidates, 5, seed=1) != choose(candidates, 5, 2)
    )
    drawn = Counter(name for seed in range(200) for name in names(choose(candidates, 5, seed)))
    assert drawn.total() == 1000
    assert drawn[APPLIED] > 5 * drawn["before:n7"] > 0
    assert choose(candidates, 300, seed=1) == candidates


def test_earlier_findings_on_one_path_do_not_take_the_only_kill_of_another():
    failed = [f"before:n{n}" for n in range(10)]
    points = find_points([baseline(APPLIED, *failed)], "a")
    points += find_points([baseline("before:other")], "b")
    for seed in range(10):
        one, other = choose(points, 2, seed, priorities=Priorities(witnesses=failed))
        assert one.point.name in failed and other.path == "b"


@given(st.integers(), st.sampled_from([APPLIED, APPLIED + "+late", "returned:pay"]))
def test_successive_lives_get_different_hash_seeds(seed, name):
    seeds = seeds_for((Point.parse(name),) * 2, hash_seeds(seed))
    assert len(set(seeds)) == 3
    assert all(0 < each < 2**32 for each in seeds)


def test_a_second_kill_strikes_the_same_round_of_a_loop():
    trial = history(killed=True, points=["before:loop", "before:loop#2"])
    trial = trial.model_copy(
        update={"trial": trial.trial.model_copy(update={"kills": ("before:loop#3",)})}
    )
    twice, other = second_kills(trial, seed=1)
    assert [point.name for point in twice] == ["before:loop#3", "before:loop"]
    assert other[1].name == "before:loop#2"


def test_a_point_that_the_resume_does_not_reach_is_not_tried_twice():
    assert second_kills(history(killed=True, points=["exit:run"]), seed=1)[0] is None


@given(st.text(st.characters(codec="utf-8"), min_size=1), st.booleans(), st.booleans())
def test_any_node_name_survives_in_a_points_name(node, unsaved, late):
    point = Point(PointKind.BEFORE, f"outer/{label(node)}[2]#3", unsaved=unsaved, late=late)
    assert Point.parse(point.name) == point
    assert point.node == node


@pytest.mark.parametrize(
    "name", ["", "before", "during:pay", "applied:pay", "before:pay:api", "before:pay+random"]
)
def test_what_is_not_a_point(name):
    with pytest.raises(ValueError, match="is not a point"):
        Point.parse(name)


def test_effects_go_first():
    candidates = find_points([baseline("start:run", "before:pay", APPLIED, "returned:pay")])
    order = names(candidates[index] for index in telling_first(candidates, hash_seeds(1)))
    assert order == [APPLIED, APPLIED + "+late", "returned:pay", "before:pay", "start:run"]


def test_a_file_is_tried_late_too():
    files = [post("/a.csv", method="FILE", task=task) for task in ("pay", "-")]
    found = names(
        find_points([history(files, points=["returned:pay", "returned:node", "exit:run"])])
    )
    assert [name for name in found if "+late" in name] == ["returned:pay+late", "exit:run+late"]
