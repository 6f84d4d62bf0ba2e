"""A restart is not a resume, and a sample takes the telling points first."""

from datetime import date

import pytest
from drilled import POINTS, drilled
from histories import history, said

from drillkit.gate.ruling import Rules
from drillkit.judge.judgement import conclude
from drillkit.plan.points import Candidate
from drillkit.plan.priorities import Priorities, within_tool_calls
from drillkit.plan.trials import choose
from drillkit.records.history import Ending, GraphRun, TaskRun, ToolRun
from drillkit.records.points import Point
from drillkit.scenario.policy import Policy
from drillkit.store.database import Database
from drillkit.store.logbook import Logbook


def life(nodes, *runs, first=0, **facts):
    """A capital is a node that was stored, `^` takes an input, and `!` was struck."""
    tasks = [
        TaskRun(
            name=f"{'__start__' if node == '^' else node.lower()}#{step}",
            position=[(0, step)],
            started=step,
            ending=None if node == "!" else "returned",
            stored=node.isupper(),
            ahead_of_saves=facts.get("ahead", False),
        )
        for step, node in enumerate(nodes, first)
    ]
    stored = ["t"] * any(map(str.isupper, nodes))
    return history(tasks=tasks, runs=runs, checkpointed=stored, points=facts.get("at", [])).last


def run(**facts):
    usual = {"thread": "t", "new_input": True, "found_checkpoint": True, "saver": "Saver"}
    return GraphRun(durability="sync", **usual | facts)


NEW, AGAIN, RESUME = run(found_checkpoint=False), run(), run(new_input=False)
CREW = run(framework="CrewAI")


@pytest.mark.parametrize(
    ("usual", "dead", "resumed", "cause"),
    [
        (life("^AB", NEW), life("^A!", NEW), life("B", RESUME), None),
        (life("^AB", NEW), life("^A!", NEW), life("^AB", NEW), "store-lost"),
        (life("^AB", NEW), life("^A!", NEW), life("^AB", run(thread="u")), "new-thread"),
        (life("^AB", NEW), life("^A!", NEW), life("B^AB", RESUME, AGAIN), "input-again"),
        # An agent that finds its tool's result in the state needs no more steps.
        (life("^ABA", NEW), life("^AB!", NEW), life("^A", AGAIN), "input-again"),
        # Of a chat's two turns, the second had stored nothing; and then the first is sent again.
        (life("^A^A", NEW, AGAIN), life("^A^a", NEW, AGAIN), life("^A", AGAIN), None),
        (life("^A^A", NEW, AGAIN), life("^A", NEW), life("^A^A", AGAIN, AGAIN), "input-again"),
        (life("abc", CREW), life("ab!", CREW), life("abc", CREW), "ran-again"),
        (life("abc", CREW), life("ab", CREW), life("bc", CREW), None),
        (life("AB", CREW), life("Ab", CREW, at=["finished:run#2"]), life("B", CREW), None),
        (life("a", CREW), life("a", CREW, at=["exit:run"]), life("a", CREW), "ran-again"),
        (life("ABC", CREW), life("Ab!", CREW, ahead=True), life("BC", CREW), None),
    ],
)
def test_only_work_that_could_have_been_kept_makes_a_restart(usual, dead, resumed, cause):
    trial = history(killed=True).model_copy(update={"lives": (dead, resumed)})
    result = conclude(trial, history().model_copy(update={"lives": (usual,)}), [], []).result
    assert (result.restarted, result.restart_cause) == (bool(cause), cause)


def judged(second_run):
    call = said("hello").model_copy(update={"tokens": 700})
    lives = life("^AB!", NEW).model_copy(update={"ending": Ending.KILLED}), life("^ABC", second_run)
    trial = history(killed=True, calls=[call] * 5).model_copy(update={"lives": lives})
    usual = history(calls=[call] * 3).model_copy(update={"lives": (life("^ABC", NEW),)})
    return conclude(trial, usual, [], []).result


def test_a_policy_fails_on_restarts_but_for_those_of_the_guard():
    def entry(trial, **policy):
        results = drilled(False, trials=[trial])
        return Rules(Policy(**policy), date(2026, 1, 1)).entry(results, "scenario.yaml", "out")

    own, guards = judged(AGAIN), judged(run(guard_action="restart"))
    assert (guards.restarted, guards.restarted_by_guard) == (True, True)
    assert [entry(own).status, entry(own, max_restarts=1).status] == ["pass", "pass"]
    assert entry(guards, max_restarts=0).status == "pass"
    failed = entry(own, max_restarts=0)
    assert (failed.status, failed.concerns[0].id) == ("fail", "max_restarts")
    assert failed.reason.endswith("repeated 3 nodes, 2 model calls and 1400 tokens.")


@pytest.mark.parametrize("sees_tools", [True, False])
def test_the_points_between_a_tool_call_and_its_result(sees_tools):
    within = ["written:agent", "saved:agent", "before:tools", "applied:tools:api:POST:/x"]
    within += ["returned:tools"]
    points = ["before:agent", "asked:agent:chat", "returned:agent", *within, "written:tools"]
    points += ["before:agent#2", "asked:agent#2:chat", "saved:agent#2"]
    baseline = history(
        steps={"agent": 1, "tools": 2, "agent#2": 3},
        calls=[said(task="agent", pay={}), said("Paid.", task="agent#2")],
        tools=[ToolRun(name="pay", arguments={}, task="tools", started=0)] * sees_tools,
        points=points,
    )
    assert within_tool_calls([baseline]) == set(within)


def test_in_one_step_they_are_the_writes_that_follow_a_tool_call():
    first, paid, last = (f"applied:loop:api:POST:/{x}" for x in ("open", "pay", "close"))
    baseline = history(
        steps={"loop": 1},
        calls=[said(task="loop", pay={}), said("Paid.", task="loop")],
        points=[first, "asked:loop:chat", paid, "asked:loop:chat#2", last],
    )
    assert within_tool_calls([baseline]) == {paid}


def test_a_sample_takes_what_failed_and_then_tool_calls_but_leaves_room(tmp_path):
    logbook = Logbook(Database(tmp_path / "history.db"))
    assert logbook.failed_points("test") == set()
    results = drilled()
    trials = [x.model_copy(update={"verdict": "fail"}) for x in results.trials[:2]]
    logbook.add(results.model_copy(update={"trials": trials}), tmp_path)
    tools = [f"before:tools#{n}" for n in range(100)]
    others = [Candidate(Point.parse(f"before:other#{n}"), 1000, True) for n in range(100)]
    candidates = others + [Candidate(Point.parse(x), 1, True) for x in (*tools, *POINTS)]
    priorities = Priorities(logbook.witnesses("test"), logbook.failed_points("test"), tools)

    def chosen(limit, seed):
        return {x.point.name for x in choose(candidates, limit, seed, None, priorities)}

    for seed in range(5):
        assert [chosen(1, seed), chosen(2, seed)] == [{POINTS[0]}, {*POINTS[:2]}]
        assert chosen(20, seed) - set(tools) == {*POINTS[:2]}
        assert sum("other" in name for name in chosen(60, seed)) >= 29
