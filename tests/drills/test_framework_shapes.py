"""Shapes that the conformance job lacks: branches, several runs, one framework in another."""

import json
import shutil

import pytest
from drilling import ONE_HASH_SEED, write_project
from places import DATA

PROGRAMS = DATA / "frameworks"


@pytest.fixture
def replay(project, trial):
    def replay(command, kill, services=(), **target):
        shutil.copytree(PROGRAMS, project, dirs_exist_ok=True)
        scenario = {
            "target": {
                "command": f"python {command}",
                "env": {"API": "${api.url}"} | ONE_HASH_SEED,
                **target,
            },
            "services": {"api": {"kind": "http", "idempotency": "stripe"}} | dict(services),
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
        ("agent_framework_loop.py", "applied:write#2:api:POST:/drafts/_"),
        ("dbos_queue.py steps", "applied:thread2/send:api:POST:/left/sent"),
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
        ("agent_framework_loop.py no-keys", "returned:write#2"),
        ("dbos_queue.py no-keys", "applied:thread2/send:api:POST:/left/sent"),
        ("autogen_led_teams.py selector no-keys", "returned:shipper"),
    ],
)
def test_a_repeat_of_the_step_in_flight_is_blamed_on_the_missing_key(replay, command, kill):
    assert replay(command, kill).found() == [("duplicate-effect", "no-key")]


def test_a_loop_whose_count_is_not_saved_goes_round_too_often(replay):
    (finding,) = replay("agent_framework_loop.py forgetful", "saved:write#2").results["findings"]
    assert finding["kind"] == "outcome-diverged"
    assert "on_checkpoint_save" in finding["fix"]


def test_a_server_is_not_idle_while_dbos_has_a_workflow_to_dequeue(replay):
    done = replay("dbos_server.py", "before:invoice", server={"start": {"path": "/orders"}})
    assert done.status == 0
    assert [each["path"] for each in done.baseline_effects()] == ["/invoices"]


def test_workflows_that_each_start_enqueues_anew_are_advised_an_id(replay):
    done = replay("dbos_queue.py outside", "returned:pack")
    assert done.found() == [("outcome-diverged", "new-thread")]
    assert "SetWorkflowID" in done.results["findings"][0]["fix"]


@pytest.mark.parametrize(("team", "repeated"), [("selector", 1), ("magentic", 2)])
def test_the_built_in_model_leads_a_team_through_all_its_agents(replay, team, repeated):
    done = replay(f"autogen_led_teams.py {team}", "returned:cashier")
    assert done.status == 0
    assert [each["path"] for each in done.baseline_effects()] == ["/pricer", "/cashier", "/shipper"]
    assert done.results["trials"][0]["repeated_nodes"] == repeated


def test_what_a_step_wrote_before_the_kill_is_read_once_it_ends_in_another_thread(replay):
    kill, out = "applied:thread2/advance#2:api:POST:/sent", {"kind": "files", "path": "out"}
    assert replay("dbos_recovered.py", kill, {"out": out}).status == 0
