"""Drills that saw too little are inconclusive, and name the cause."""

import subprocess
import sys

import pytest
from drilling import one_node, write_project


@pytest.mark.parametrize(
    ("target", "code", "words"),
    [
        ("{command: python -I -c pass}", "probe-silent", "without -I"),
        ("{command: python -c pass}", "no-point", "no point to kill at"),
        ("{command: python -c 1/0}", "baseline-failed", "ZeroDivisionError"),
        ("{command: sleep 600, timeout: 200ms}", "baseline-failed", "still running"),
    ],
)
def test_a_target_that_cannot_be_drilled(drill, project, runtime, target, code, words):
    write_project(project, scenario_yaml=f"target: {target}")
    done = drill("--runtime", runtime)
    assert (done.status, done.codes()) == (3, {code})
    assert words in done.output
    assert words in (done.out / "report.html").read_text()


def test_a_service_that_no_baseline_called(drill, project):
    one_node(project, "return {}")
    done = drill("--kills", 1)
    assert (done.status, done.codes()) == (3, {"service-unused"})


def test_a_checkpoint_left_in_the_users_folder(drill, project):
    one_node(project, "return {}", services={}, target={"env": {"API": ""}})
    subprocess.run([sys.executable, "pipeline.py"], cwd=project, check=True)
    assert drill().codes() == {"leftover-checkpoint"}


def test_an_amount_that_varies_with_no_kill(drill, project):
    one_node(project, 'import random; post("/charges", {"cents": random.random()}); return {}')
    done = drill("--kills", 1, "--seed", 5)
    assert "effect-varies" in done.codes()
    assert done.status != 0
    assert 'ignore: ["api/charges:cents"]' in done.output


@pytest.mark.quick
def test_a_replay_at_a_point_that_does_not_exist(drill, project):
    write_project(
        project,
        pipeline_py="import os, urllib.request; urllib.request.urlopen(os.environ['API'], b'{}')",
        scenario_yaml="target: {command: python pipeline.py, env: {API: '${api.url}'}}\n"
        "services: {api: {kind: http}}",
    )
    done = drill("--kill", "before:nowhere", command="replay")
    assert (done.status, done.codes()) == (3, {"never-reached"})


def test_a_graph_that_leaves_nothing_to_compare(drill, project):
    program = """
        from langgraph.func import entrypoint
        entrypoint()(lambda order: print("done")).invoke("order")
    """
    write_project(
        project, pipeline_py=program, scenario_yaml="target: {command: python pipeline.py}"
    )
    done = drill("--kills", 1)
    assert (done.status, done.codes()) == (3, {"nothing-to-compare"})
    assert "no checkpointer" in done.output


def test_twins_that_never_met_are_not_a_test(drill, project):
    gives_up = """
        import os, sys, urllib.request
        if os.path.exists("taken"):
            sys.exit()
        open("taken", "w").close()
        urllib.request.urlopen(os.environ["API"] + "/pings", b"{}")
    """
    write_project(
        project,
        pipeline_py=gives_up,
        scenario_yaml="""
            target: {command: python pipeline.py, env: {API: "${api.url}"}}
            services: {api: {kind: http, delivery: at-most-once}}
            faults: [twins]
        """,
    )
    done = drill()
    assert [doubt["code"] for doubt in done.results["doubts"]] == ["fault-untested"]
    assert "No two lives had the job at once" in " ".join(done.results["notes"])


def test_the_doubt_that_stopped_the_drill_comes_first(project, drill):
    program = """
        import sys, urllib.request
        try:
            urllib.request.urlopen("http://telemetry.test/")
        except OSError:
            sys.exit(7)
    """
    scenario = "target: {command: python pipeline.py}"
    write_project(project, pipeline_py=program, scenario_yaml=scenario)
    done = drill()
    assert [x["code"] for x in done.results["doubts"]] == ["baseline-failed", "refused"]
    assert done.results["reason"].startswith(
        "Stopped by baseline-failed: With no kill, the target exited with status 7. "
    )
