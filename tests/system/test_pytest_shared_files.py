"""The files that the pytest plugin's scenarios share say `pass` only once all have passed."""

import json
import subprocess
import sys

import pytest
from drilling import ENV, write_project

OPTIONS = "--drillkit-options=--junit j.xml --summary s.md --sarif r.sarif"
# In place of a drill, each gate does as its scenario's folder says.
CONFTEST = """
    import os, subprocess
    from datetime import datetime
    from pathlib import Path

    from drillkit.records.gate import Entry, Gate
    from drillkit.report.junit import junit
    from drillkit.report.markdown import summary
    from drillkit.report.sarif import sarif

    def gate(words, **_):
        name = Path(words[-1]).parent.name
        if "ends-pytest" in name:
            os._exit(9)
        status = "fail" if "fails" in name else "pass"
        facts = {"status": status, "reason": f"{name} is over"}
        entries = [Entry(scenario=name, file="", **facts)]
        done = Gate(seed=1, started=datetime.now(), seconds=1, entries=entries, **facts)
        files = dict(each.split("=", 1) for each in words if "=" in each)
        for flag, render in (("--junit", junit), ("--summary", summary), ("--sarif", sarif)):
            if flag in files and "early" not in name:
                Path(files[flag]).write_text(render(done)[: 90 if "midway" in name else None])
        return subprocess.CompletedProcess(words, -9 if "dies" in name else status == "fail", "")

    subprocess.run = gate
"""


def run_pytest(folder, scenarios, *args):
    for name in scenarios:
        write_project(folder / name, scenario_yaml="target: {command: x}")
        for stem, suffix in (("j", "xml"), ("s", "md"), ("r", "sarif")):
            for file in (f"{stem}.{suffix}", f"{stem}-{name}%2Fscenario.yaml.{suffix}"):
                (folder / file).write_text("An earlier pass")
    write_project(folder, conftest_py=CONFTEST, pytest_ini="[pytest]")
    plugins = "-p", "drillkit.pytest_plugin", "-p", "xdist.plugin"
    command = [sys.executable, "-m", "pytest", *plugins, "--drillkit", OPTIONS, *args]
    env = ENV | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(command, cwd=folder, env=env, timeout=300)
    return [(folder / each).read_text() for each in ("j.xml", "s.md", "r.sarif")]


def is_successful(sarif):
    return json.loads(sarif)["runs"][0]["invocations"][0]["executionSuccessful"]


@pytest.mark.parametrize("name", ["a-dies-early", "c-dies-midway", "c-dies-late", "c-ends-pytest"])
def test_a_scenario_with_no_verdict_is_not_hidden_by_a_pass(tmp_path, name):
    junit, summary, sarif = run_pytest(tmp_path, ["b", name])
    assert "<error" in junit
    assert name in junit
    assert summary.count("drillkit: ") == 2
    assert summary.count("drillkit: PASS") == 1
    assert not is_successful(sarif)


def test_they_pass_once_all_have_passed(tmp_path):
    junit, summary, sarif = run_pytest(tmp_path, ["a", "b"])
    assert 'failures="0" errors="0"' in junit
    assert summary.count("drillkit: ") == summary.count("drillkit: PASS") == 2
    assert is_successful(sarif)


def test_a_failure_outlasts_a_worker_that_xdist_replaces(tmp_path):
    junit, summary, _ = run_pytest(tmp_path, ["a-fails", "b-ends-pytest", "c"], "-n", "1")
    assert "<failure" in junit
    assert "drillkit: FAIL" in summary


def test_a_lone_gate_that_dies_leaves_no_earlier_pass(tmp_path):
    assert run_pytest(tmp_path, ["dies-early"]) == ["", "", ""]


def test_a_name_too_long_for_a_file_does_not_keep_the_others_from_their_drills(tmp_path):
    write_project(tmp_path / ("订单" * 15), scenario_yaml="target: {command: x}")
    junit, summary, _ = run_pytest(tmp_path, ["a"])
    assert "<error" in junit
    assert (summary.count("drillkit: "), summary.count("drillkit: PASS")) == (2, 1)
