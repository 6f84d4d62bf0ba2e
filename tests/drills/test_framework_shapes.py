"""Shapes that the conformance job lacks: branches, several runs, one framework in another."""

import json
import shutil

import pytest
from drilling import ONE_HASH_SEED, write_project
from places import DATA

PROGRAMS = DATA / "frameworks"


@pytest.fixture
def replay(project, trial):
    def replay(command, kill):
        shutil.copytree(PROGRAMS, project, dirs_exist_ok=True)
        scenario = {
            "target": {
                "command": f"python {command}",
                "env": {"API": "${api.url}"} | ONE_HASH_SEED,
            },
            "services": {"api": {"kind": "http", "idempotency": "stripe"}},
        }
        write_project(project, scenario_yaml=json.dumps(scenario))
        return trial(kill)

    return replay


@pytest.mark.parametrize(
    ("command", "kill"),
    [
        ("marks_in_langgraph.py", "returned:ship/first"),
        ("marks_shapes.py threads", "before:pack"),
        ("marks_shapes.py tasks", "before:pack"),
        ("dbos_gather.py", "start:run"),
        ("autogen_shapes.py branches", "before:first"),
        ("agent_framework_orders.py", "before:ship"),
    ],
)
def test_a_correct_pipeline_passes(replay, command, kill):
    assert replay(command, kill).status == 0


@pytest.mark.parametrize(
    ("command", "kill"),
    [
        ("autogen_shapes.py two_teams", "before:forgetful"),
        ("agent_framework_orders.py forgetful", "before:ship"),
    ],
)
def test_the_state_of_an_earlier_run_is_compared_too(replay, command, kill):
    assert replay(command, kill).found() == [("outcome-diverged", "not-repeatable")]


def test_a_mark_around_a_run_does_not_hide_its_state(replay):
    done = replay("autogen_shapes.py two_teams marked", "before:main/forgetful")
    assert done.found() == [("outcome-diverged", "not-repeatable")]


def test_the_steps_of_a_workflow_function_are_tasks(replay):
    done = replay("agent_framework_functions.py", "saved:charge")
    assert done.status == 0
    assert done.results["trials"][0]["repeated_nodes"] == 0


def test_marked_steps_of_one_thread_keep_their_order(replay):
    ((kind, _),) = replay("marks_shapes.py backwards", "before:pack").found()
    assert kind == "reordered-effect"


@pytest.mark.parametrize(
    ("command", "kill"),
    [
        ("marks_shapes.py loop", "returned:pack#2"),
        ("marks_in_langgraph.py no-keys", "before:charge/second"),
    ],
)
def test_a_repeat_of_the_step_in_flight_is_blamed_on_the_missing_key(replay, command, kill):
    assert replay(command, kill).found() == [("duplicate-effect", "no-key")]
