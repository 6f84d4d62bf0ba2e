"""The commands, their exit statuses, and what they leave."""

import os
import signal
import subprocess
import sys

import pytest
from drilling import AT_THE_CHARGE, ENV, UNKEYED, drillkit, one_node, write_project


def test_the_demo_fails_then_passes_in_docker(engine, tmp_path):
    demo = drillkit("demo", out=tmp_path)
    assert demo.status == 0, demo.output
    assert "Runtime docker" in demo.output
    assert "duplicate-effect in issue_refund" in demo.output
    assert demo.output.rstrip().endswith(str(tmp_path / "faulty" / "report.html"))


def test_a_finding_has_a_stable_id_and_a_replay_line_that_works(drill, project, tmp_path, runtime):
    one_node(project, UNKEYED)
    before = {path: path.read_bytes() for path in project.rglob("*")}
    found = drill("--runtime", runtime)
    (finding,) = found.results["findings"]
    assert (found.status, found.results["runtime"]) == (1, runtime)
    assert (finding["kind"], finding["cause"], finding["nodes"]) == (
        "duplicate-effect",
        "no-key",
        ["work"],
    )
    assert len(finding["trials"]) > 1
    assert finding["replay"] in found.output
    assert {path: path.read_bytes() for path in project.rglob("*")} == before
    killed, resumed = found.history(finding["trials"][0])["lives"]
    assert (killed["exit_status"], resumed["exit_status"]) == (-signal.SIGKILL, 0)

    replay = subprocess.run(
        finding["replay"], shell=True, cwd=tmp_path, env=ENV, capture_output=True, text=True
    )
    assert replay.returncode == 1
    assert f"(1 trial, id {finding['id']})" in replay.stdout


def test_a_bare_command_is_drilled_and_says_that_it_saw_no_effect(project, tmp_path):
    one_node(project, 'return {"done": True}', ending='print(json.dumps({"resumed": not start}))')
    options = ["--runtime", "process", "--jobs", 1, "--kills", 5, "--seed", 1]
    found = drillkit(
        "run", *options, "--", "python", project / "pipeline.py", cwd=project, out=tmp_path / "out"
    )
    assert found.status == 1
    assert "No side effect was seen" in found.output
    assert len(found.results["trials"]) == 5
    (finding,) = found.results["findings"]
    assert finding["kind"] == "outcome-diverged"
    replay = subprocess.run(
        finding["replay"], shell=True, cwd=tmp_path, env=ENV, capture_output=True
    )
    assert replay.returncode == 1


@pytest.mark.parametrize(
    ("scenario", "options", "words"),
    [
        (
            "target:\n  comand: ls\n",
            [],
            "scenario.yaml:2: target.comand: unknown key 'comand'; did you mean 'command'?",
        ),
        ("target: {command: no-such-program}", [], "command not found: no-such-program"),
        ("target: {command: ./run.sh}", [], "command not found: ./run.sh"),
        ("target: {command: ls, resume: nope}", [], "command not found: nope"),
        ("target: {command: ls, pass_env: NOT_SET_HERE}", [], "NOT_SET_HERE, which is not set"),
        ("target: {command: ls}", ["--runtime", "docker"], "no Docker engine answers"),
        ("target: {command: ls}", ["--all", "--kills", 2], "either --all or --kills"),
        ("target: {command: ls}", ["--budget", "soon"], "not a duration"),
        ("target: {command: ls}", ["--", "ls"], "either a scenario file, or a command"),
        (None, [], "cannot read the scenario"),
    ],
)
def test_bad_input_is_exit_2_with_no_traceback(drill, project, tmp_path, scenario, options, words):
    if scenario:
        write_project(project, scenario_yaml=scenario)
    done = drill(*options, env={"DOCKER_HOST": f"unix://{tmp_path}/none.sock"})
    assert done.status == 2
    assert words in done.output
    assert "Traceback" not in done.output
    assert not done.out.exists()


def test_auto_says_why_it_did_not_take_docker(drill, project, tmp_path):
    write_project(project, scenario_yaml="target: {command: python -c pass}")
    done = drill("--runtime", "auto", env={"DOCKER_HOST": f"unix://{tmp_path}/none.sock"})
    assert "Runtime process (no Docker engine answers" in done.output


def test_an_earlier_verdict_does_not_outlive_a_drill_that_cannot_run(drill, project, tmp_path):
    write_project(tmp_path / "out", results_json='{"verdict": "pass"}', notes_txt="mine")
    write_project(project, scenario_yaml="target: {command: no-such-program}")
    assert drill().status == 2
    assert os.listdir(tmp_path / "out") == ["notes.txt"]


@pytest.mark.quick
def test_fail_fast_stops_and_says_what_it_left_out(drill, project):
    one_node(project, UNKEYED)
    results = drill("--fail-fast").results
    assert results["verdict"] == "fail"
    assert [AT_THE_CHARGE] in [each["kills"] for each in results["trials"]]
    assert results["points"] - len(results["trials"]) >= len(results["left_out"]) > 3


def test_a_budget_that_allows_no_trial_is_not_a_pass(drill, project):
    one_node(project)
    done = drill("--budget", "1ms")
    assert done.status == 3
    assert f"left out {done.results['points']} trials" in done.output


@pytest.mark.quick
def test_help_does_not_import_the_engine():
    code = "import sys, drillkit.cli; print({'pydantic', 'rich', 'aiohttp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
