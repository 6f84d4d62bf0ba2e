"""Which points a drill tries, and in which order."""

from collections import Counter
from dataclasses import replace

import pytest
from histories import history, new_id, post, scenario
from hypothesis import given
from hypothesis import strategies as st

from drillkit.plan.points import find_points
from drillkit.plan.priorities import Priorities
from drillkit.plan.risks import aftermaths
from drillkit.plan.trials import (
    choose,
    choose_with_urgency,
    hash_seeds,
    second_kills,
    seeds_for,
    telling_first,
)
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


def sample_of(runs, limit, seed=1, api=None, candidates=None, **others):
    risks = aftermaths(runs, scenario(api or {"idempotency": "stripe"}))
    priorities = Priorities(aftermaths={"": risks}, **others)
    return names(choose(candidates or find_points(runs), limit, seed, None, priorities))


def posting(*attempts, points=()):
    applied = [f"applied:{x.task}:api:{x.method}:{x.path}" for x in attempts]
    return history(attempts, points=[*points, *applied])


def test_a_loop_does_not_crowd_out_an_effect_that_happens_once():
    rounds = [post("/notes", task=f"tools[{n % 2}]#{n}", key=f"note-{n}") for n in range(2, 60)]
    tools = [f"before:{each.task}" for each in rounds]
    runs = [posting(*rounds, post("/charges", task="pay", key="c"), points=tools)] * 3
    samples = [sample_of(runs, 2, seed, within_tool_calls=tools) for seed in range(20)]
    assert all(APPLIED + "+late" in each and "/notes" in " ".join(each) for each in samples)
    assert len({name for each in samples for name in each}) > 10  # in any of its rounds


def test_the_rounds_of_a_loop_are_drawn_less_often_and_run_later_than_other_points():
    rounds = [f"before:loop#{n}" for n in range(2, 52)]
    candidates = find_points([baseline(*rounds, *(f"before:n{n}" for n in range(50)))])
    drawn = [name for seed in range(20) for name in names(choose(candidates, 10, seed))]
    assert 0 < sum("loop" in name for name in drawn) < len(drawn) / 4
    order = names(candidates[index] for index in telling_first(candidates, hash_seeds(1)))
    assert sum("loop" in name for name in order[:51]) == 1


def test_a_crash_state_of_several_points_is_drawn_more_often_than_one_of_a_single_point():
    candidates = find_points([baseline(*(f"before:n{n}" for n in range(100)))])
    others = tuple(Point.parse(f"saved:m{n}") for n in range(3))
    candidates[::2] = [replace(each, stands_for=others) for each in candidates[::2]]
    drawn = [each for seed in range(20) for each in choose(candidates, 10, seed)]
    assert 2 / 3 < sum(bool(each.stands_for) for each in drawn) / len(drawn) < 1


def test_effects_are_taken_by_the_risk_that_the_baselines_show():
    def run():
        return posting(
            post("/steady", key="same"),
            post("/replaced", method="PUT", counts_once=True),
            post("/unsteady", key=new_id()),
            post("/bare"),
        )

    runs, bare = [run(), run(), run()], "applied:node:api:POST:/bare"
    for seed in range(10):
        assert sample_of(runs, 1, seed) == [bare]
        assert sample_of(runs, 2, seed) == [bare, "applied:node:api:POST:/unsteady+late"]
        assert sample_of(runs, 1, seed, failed=[bare + "+late"]) == [bare + "+late"]


@pytest.mark.parametrize(
    ("api", "variant"),
    [({"idempotency": "none"}, ""), ({"delivery": "at-least-once"}, "+unsaved+late")],
)
def test_a_key_protects_only_where_it_is_honoured(api, variant):
    keyed = [post("/charges", task="pay", key="c")]
    run = baseline(APPLIED, ahead=True).model_copy(update={"attempts": keyed})
    assert sample_of([run], 1, api=api) == [APPLIED + variant]


def test_the_other_side_of_an_effect_goes_before_its_other_variants():
    received = APPLIED.replace("applied", "received")
    runs = [baseline("before:pay", received, APPLIED, "saved:pay")]
    assert all(sample_of(runs, 2, seed) == [received, APPLIED] for seed in range(10))
    priorities = Priorities(aftermaths={"": aftermaths(runs, scenario())})
    urgency = choose_with_urgency(find_points(runs), 10, 1, None, priorities)
    order = names(sorted(urgency, key=urgency.get))
    assert order == [APPLIED, received, "before:pay", "saved:pay", APPLIED + "+late"]


def test_each_commit_to_another_table_counts_as_an_effect():
    def run(row):
        tables = ["/log"] * 20 + ["/orders", "/log"]
        commits = [post(x, method="COMMIT", disposition="committed") for x in tables]
        steps = ["step:node:api", *(f"step:node:api#{n}" for n in range(2, 23))]
        inserted = post("/orders", {"id": row}, method="ROW")
        return history([*commits, inserted], points=[*steps, "returned:node"])

    for seed in range(10):
        assert {"step:node:api#22", "returned:node"} < {*sample_of([run(1), run(2)], 3, seed)}


def test_a_point_takes_the_priority_of_one_that_it_stands_for():
    runs = [history([post("/a.csv", method="FILE")], points=["returned:node", "saved:node"])]
    returned, _, saved = find_points(runs)
    others = find_points([baseline(*(f"before:n{n}" for n in range(20)))])
    merged = [*others, replace(saved, stands_for=(returned.point,))]
    assert sample_of(runs, 1, candidates=merged) == ["saved:node"]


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
