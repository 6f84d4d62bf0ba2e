"""Which points share a trial, given what a run has shown of their crash states."""

import pytest
from histories import history, post, scenario
from hypothesis import given
from hypothesis import strategies as st

from drillkit.plan.merging import for_copies, merge
from drillkit.plan.points import Candidate, find_points
from drillkit.plan.trials import seeds_for
from drillkit.records.history import TaskRun
from drillkit.records.points import Point

APPLIED = "applied:b:api:POST:/charges"
CHAIN = {"written:a": 1, "saved:a": 2, "before:b": 2, "returned:b": 2, "written:b": 3}


def reading(states, steps=None, saves="saved", ahead=False):
    tasks = [
        TaskRun(name=name, position=position, started=0, ahead_of_saves=ahead)
        for name, position in (steps or {"a": [(0, 1)], "b": [(0, 2)]}).items()
    ]
    run = history([post("/charges", task="b")] * (APPLIED in states), points=[*states], tasks=tasks)
    trial = run.trial.model_copy(update={"reads_crash_states": saves})
    return run.model_copy(update={"trial": trial, "crash_states": tuple(states.values())})


def shares(*readings, baselines=(), apart=()):
    merged = merge(find_points(baselines or readings[:1]), readings, apart)
    return {x.point.name: [y.name for y in x.stands_for] for x in merged if x.stands_for}


def test_the_last_point_of_a_crash_state_stands_for_the_rest():
    assert shares(reading(CHAIN)) == {"returned:b": ["saved:a", "before:b"]}


def test_a_point_that_could_not_be_read_parts_its_neighbours():
    assert shares(reading(CHAIN | {"before:b": None, "returned:b": 5})) == {}
    assert shares(reading(dict.fromkeys(CHAIN))) == {}


def test_both_hash_seeds_are_kept_where_no_neighbour_resumes_the_same_work():
    alone = {"saved:a": 2, "before:b": 2, "returned:b": 2}

    assert shares(reading(alone)) == {"returned:b": ["saved:a"]}


def test_an_effect_keeps_its_kills_and_so_does_the_most_work_that_is_lost_after_it():
    states = {APPLIED: 1, "returned:b": 1, "before:c": 1, "returned:c": 1}
    steps = {"b": [(0, 1)], "c": [(0, 2)]}

    assert shares(reading(states, steps)) == {APPLIED: ["before:c"], "returned:c": ["returned:b"]}


def test_the_end_of_a_run_keeps_its_kill_since_only_there_may_a_restart_show():
    assert shares(reading({APPLIED: 1, "returned:b": 1, "exit:run": 1})) == {
        APPLIED: ["returned:b"]
    }


def test_tasks_that_race_merge_nothing_but_the_end_of_their_step_does():
    states = {"before:a/x": 1, "returned:a/x": 1, "saved:a/x": 1, "returned:a": 1, "returned:b": 1}
    states |= {"joined:a": 2, "saved:a": 3, "before:c": 3, "returned:c": 3}
    steps = {"a": [(0, 1)], "a/x": [(0, 1), (1, 1)], "b": [(0, 1)], "c": [(0, 2)]}

    assert shares(reading(states, steps)) == {"returned:c": ["saved:a", "before:c"]}


def test_withheld_saves_go_by_their_own_run():
    saved = reading({"returned:a": 1, "saved:a": 2, "returned:b": 3}, ahead=True)
    unsaved = reading({"returned:a": 1, "returned:b": 1}, saves="unsaved")

    assert shares(saved) == {}
    assert shares(saved, unsaved) == {"returned:b+unsaved": ["returned:a+unsaved"]}


def test_a_point_that_has_failed_or_is_not_always_there_stays_by_itself():
    run, other = reading(CHAIN), reading({x: 1 for x in CHAIN if x != "returned:b"})

    assert shares(run, apart={"before:b"}) == {"returned:b": ["saved:a"]}
    assert shares(run, baselines=[run, other]) == {}


KINDS = ("before:{}", "applied:{}:api:POST:/x", "returned:{}", "written:{}", "saved:{}")
PLACES = [kind.format(task) for task in "abc" for kind in KINDS]


@given(st.lists(st.sampled_from([0, 0, 1, None]), min_size=len(PLACES), max_size=len(PLACES)))
def test_each_point_is_killed_at_or_shares_the_state_and_variant_of_one_that_is(changes):
    numbers = [1 + sum(x != 0 for x in changes[: at + 1]) for at in range(len(PLACES))]
    states = {x: None if y is None else n for x, y, n in zip(PLACES, changes, numbers, strict=True)}
    run = reading(states, {task: [(0, step)] for step, task in enumerate("abc")})
    points = find_points([run])
    merged = merge(points, [run])

    covered = [x.name for each in merged for x in (each.point, *each.stands_for)]
    assert sorted(covered) == sorted(each.name for each in points)
    for each, other in ((x.point, y) for x in merged for y in x.stands_for):
        assert (states[each.place] or 0, each.late) == (states[other.place], other.late)
    assert {seeds_for((x.point,), "abc") for x in merged} == {("a", "b"), ("a", "c")}


def test_only_a_long_drill_has_copies_and_its_likeliest_kills_and_a_seeded_share_stay_real():
    points = [
        Candidate(Point.parse(f"before:n{x}"), 1, True, is_steady=x != 50) for x in range(211)
    ]
    plain = scenario()
    copied = for_copies(points, plain, seed=1)

    assert len(copied) == 180
    assert copied.isdisjoint(each.point for each in (*points[:10], points[50]))
    assert for_copies(points, plain, seed=1) == copied != for_copies(points, plain, seed=2)
    assert for_copies(points[:100], plain, seed=1) == set()


@pytest.mark.parametrize(
    ("api", "has_copies"),
    [
        ({"routes": [{"path": "/locks", "reply": {}}], "idempotency": "stripe"}, True),
        ({"routes": [{"path": "/locks", "remember": True}]}, False),
        ({"preset": "github"}, False),
        ({"forward": "http://api.test"}, False),
        ({"kind": "mcp", "tools": {"lock": {}}}, True),
        ({"kind": "mcp", "tools": {"lock": {}, "locks": {"lists": "lock"}}}, False),
    ],
)
def test_there_are_no_copies_where_a_service_may_hold_a_lease(api, has_copies):
    points = [Candidate(Point.parse(f"before:n{x}"), 1, True, is_steady=True) for x in range(100)]
    assert bool(for_copies(points, scenario(api), seed=1)) == has_copies
