"""What a drill runs before it reports a changed value. The drills replay one trial."""

import asyncio

import pytest
from drilling import with_one_hash_seed
from histories import NOW, expect, history, post
from known_answers import KNOWN

from drillkit.drill.judging.suspicions import Suspicions
from drillkit.judge.baseline.health import only_lost_time
from drillkit.judge.compare.damage import judge
from drillkit.records.history import TaskRun


@pytest.fixture
def replay(trial, tmp_path):
    def replay(case, point):
        return trial(point, of=with_one_hash_seed(KNOWN[case].folder, tmp_path / case))

    return replay


def test_a_paused_control_shows_that_lost_time_alone_changes_a_value(replay):
    point = "applied:issue:api:POST:/permits"
    done = replay("elapsed-seconds", f"{point}+late")
    assert done.status == 0
    paused = done.history(done.results["baselines"][-1])
    assert (paused["trial"]["pause_at"], len(paused["lives"])) == (point, 1)
    assert paused["lives"][0]["result"]["elapsed_seconds"] > 0
    assert "state:elapsed_seconds" in [mask["where"] for mask in done.results["masks"]]


def test_a_paused_control_does_not_excuse_a_value_that_the_kill_lost(replay):
    done = replay("sync-window", "before:plan_next")
    assert done.found() == [("changed-effect", "not-repeatable")]
    assert any(done.history(x)["trial"]["pause_at"] for x in done.results["baselines"])
    (finding,) = done.results["findings"]
    assert "another time than api/exports:to" in finding["what"]
    assert [row["mark"] for row in finding["evidence"]["effects"]] == ["same", "changed"]


def test_a_pause_after_which_a_job_or_a_request_came_again_is_no_control():
    def run(*jobs, requests=1):
        tasks = [TaskRun(name=x, job=x, position=[(-1, 0)], started=NOW) for x in jobs]
        return history([post("/debits")] * requests, tasks=tasks)

    assert only_lost_time(run("debit"), [run("debit")])
    assert not only_lost_time(run("debit", "debit#2"), [run("debit")])
    assert not only_lost_time(run("debit", requests=2), [run("debit")])


def test_a_value_that_varies_is_damage_only_where_repeats_leave_its_form(replay):
    assert replay("ticket-triage-ok", "before:assign").status == 0
    done = replay("ticket-triage", "before:assign")
    assert done.found() == [("outcome-diverged", "not-repeatable")]
    assert '"FAILED"' in done.results["findings"][0]["what"]


@pytest.mark.parametrize(
    ("repeats", "is_confirmed"),
    [
        (["none"] * 3, True),
        (["none", "none", "ana"], False),
        (["dev"], False),
        (["missed", "none", None, "none", "none"], True),
        (["missed"] * 6, False),
    ],
)
@pytest.mark.quick
def test_a_suspicion_is_confirmed_by_three_repeats_that_reach_their_point(repeats, is_confirmed):
    expectation = expect(lambda n: {"state": {"agent": ["ana", "ben", "cho"][n], "job": 7}})
    waiting, suspicions = list(repeats), Suspicions()

    def judged(agent):
        run = history(state={"agent": agent, "job": 7}, killed=True)
        lives = run.lives[agent == "missed" :]
        return judge(run.model_copy(update={"lives": lives}), expectation)

    async def repeat():
        return judged(waiting.pop(0))

    asyncio.run(suspicions.test(judged("none"), repeat))
    assert (bool(suspicions.confirmed), waiting) == (is_confirmed, [])
    assert not suspicions.untested(judged("none"))
