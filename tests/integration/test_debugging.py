"""`-v`, `-vv`, and what a replay keeps and shows."""

import json
import subprocess
import sys

from drilling import ENV, write_project

SECRET = "s3cr3t-0f-the-caller"
KILL = "applied:-:api:POST:/charges/_"
PROGRAM = """
    import os, pathlib, sys, time, urllib.request
    is_resumed = os.path.exists("progress.txt")
    pathlib.Path("progress.txt").write_text("charging")
    print("resuming" if is_resumed else "starting", "with", os.environ["TOKEN"])
    print("a warning", file=sys.stderr)
    while is_resumed and os.environ.get("WAITS"):
        time.sleep(0.05)
    url = os.environ["API"] + "/charges/" + os.environ["TOKEN"]
    urllib.request.urlopen(urllib.request.Request(url, b"{}", method="POST"))
    pathlib.Path("progress.txt").write_text("done")
    print("-----BEGIN PRIVATE KEY-----", *["MIIEvQIBADANBgkqhkiG9w0B"] * 20, sep="\\n")
    print("-----END PRIVATE KEY-----")
    print('{"done": true}', end="")
"""


def charging(project, **env):
    target = {"command": "python job.py", "probe": False, "pass_env": ["TOKEN"]}
    target["env"] = {"API": "${api.url}", **env}
    scenario = {"target": target, "services": {"api": {"kind": "http"}}}
    write_project(project, job_py=PROGRAM, scenario_yaml=json.dumps(scenario))


def replay(drill, *options):
    return drill("--kill", KILL, *options, command="replay", env={"TOKEN": SECRET})


def test_each_v_logs_more_and_no_secret(project, drill):
    charging(project)
    steps, details = (replay(drill, flag).output for flag in ("-v", "-vv"))

    of_a_trial, of_a_life = f"trial-1, {KILL}: fail", "trial-1, life 1: killed"
    assert [of_a_trial in each for each in (steps, details)] == [True, True]
    assert [of_a_life in each for each in (steps, details)] == [False, True]
    assert "trial-1: api POST /charges/" in details
    assert SECRET not in details


def test_a_replay_keeps_the_folders_of_each_life(project, drill, tmp_path):
    charging(project)
    done = replay(drill, "--keep-workspace", kept := tmp_path / "kept")

    states = {str(x.relative_to(kept)): x.read_text() for x in kept.rglob("progress.txt")}
    assert states == {
        "trial-1/after-life-1/work/progress.txt": "charging",
        "trial-1/after-life-2/work/progress.txt": "done",
    }
    assert str(kept) in done.output
    assert "trial-1, " not in done.output  # With no -v, nothing is logged.
    again = replay(drill, "--keep-workspace", kept)
    assert (again.status, "is in use" in again.output) == (2, True)


def test_a_replay_that_is_tried_again_keeps_its_last_try(project, drill, tmp_path):
    charging(project)
    options = ["--kill", f"{KILL}#9", "--keep-workspace", tmp_path / "kept"]
    assert drill(*options, command="replay", env={"TOKEN": SECRET}).codes() == {"never-reached"}
    assert [each.name for each in (tmp_path / "kept/trial-1").iterdir()] == ["after-life-1"]


def test_a_replay_shows_the_output_of_each_life_and_no_secret(project, drill, runtime):
    charging(project)
    output = replay(drill, "--show-output", "--runtime", runtime).output

    shown = [line.strip() for line in output.splitlines() if " stdout | " in line]
    assert shown[0].startswith("1 stdout | starting with [redacted")
    assert shown[1].startswith("2 stdout | resuming with [redacted")
    assert shown[-1] == '2 stdout | {"done": true}'
    assert output.count("stderr | a warning") == 2
    assert [each for each in (SECRET, "MIIEvQ") if each in output] == []


def test_output_is_shown_while_its_life_still_runs(project, tmp_path, runtime):
    charging(project, WAITS="for ever")
    options = ["--runtime", runtime, "--kill", KILL, "--show-output", "--out", tmp_path / "out"]
    command = [sys.executable, "-m", "drillkit", "-vv", "replay", project, *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=ENV | {"TOKEN": SECRET}, text=True, **pipes) as running:
        before = []
        for line in running.stdout:
            if "2 stdout | resuming" in line:
                break
            before.append(line)
        running.terminate()
        running.communicate()

    assert running.returncode == 3
    assert any("trial-1, life 2 starts" in line for line in before)
    assert not any("trial-1, life 2:" in line for line in before)
