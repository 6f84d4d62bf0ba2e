"""A result folder takes one drill, audit, gate or watch at a time."""

import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from drilling import ENV, drillkit, until, write_project
from mortal import faulty_order

from drillkit import api

REFUSAL = "is still running"
QUICK = ("--runtime", "process")


def contents(folder):
    return {x: (x.stat().st_mtime_ns, x.is_file() and x.read_bytes()) for x in folder.rglob("*")}


def test_every_command_is_refused_and_changes_nothing_until_the_holder_is_killed(start, project):
    faulty_order(project, sticks="always")
    drill = start()
    drill.wait_for(lambda: any("order.py" in x for x in drill.processes().values()))
    (copy := drill.out / "copy.xml").write_text("the holder's")
    before = contents(drill.out)
    for words in (
        ["run", project],
        ["run", project, "--continue"],
        ["run", project, "--watch"],
        ["replay", project, "--kill", "before:charge"],
        ["audit", project],
        ["gate", project],
        ["gate", project, "--junit", copy],
        ["demo"],
    ):
        done = drillkit(*words, *QUICK, out=drill.out, forked=True)
        assert (done.status, REFUSAL in done.output) == (2, True), words
        assert contents(drill.out) == before

    drill.end(signal.SIGKILL)
    faulty_order(project)
    assert start("--fail-fast").end().status == 1


@pytest.mark.parametrize("command", ["run", "gate"])
def test_of_those_that_start_together_one_goes_on(command, project, tmp_path):
    faulty_order(project, sticks="always")
    words = [sys.executable, "-m", "drillkit", command, project, *QUICK, "--out", tmp_path / "out"]
    started = [subprocess.Popen(words, env=ENV) for _ in range(3)]
    try:
        until(lambda: sum(each.poll() == 2 for each in started) == 2)
        until(lambda: [*tmp_path.rglob("unfinished-drill.json")])
    finally:
        for each in started:
            each.terminate()
    assert sorted(each.wait(120) for each in started) == [2, 2, 3]


@pytest.mark.parametrize("holder", [api.run, api.audit, api.gate])
def test_another_thread_is_refused_also_while_the_report_is_written(holder, tmp_path, monkeypatch):
    scenario = {"target": {"command": [sys.executable, "-c", "exit(4)"]}}
    project = write_project(tmp_path / "job", scenario_yaml=json.dumps(scenario))
    out, is_reporting, may_end = tmp_path / "out", threading.Event(), threading.Event()
    monkeypatch.setattr(api, "_write_reports", lambda *_: is_reporting.set() or may_end.wait(120))
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(holder, project, out=out, runtime="process")
        try:
            assert is_reporting.wait(120)
            before = contents(out)
            for place in (out, *[out / "job"] * (holder is api.gate)):
                for call in (api.run, api.audit, api.gate):
                    with pytest.raises(api.SetupError, match=REFUSAL):
                        call(project, out=place, runtime="process")
            assert contents(out) == before
        finally:
            may_end.set()
    assert first.result().verdict == "inconclusive"
    assert api.run(project, out=out, runtime="process").verdict == "inconclusive"


def test_a_watch_keeps_its_folder_between_drills(start, project):
    write_project(project, scenario_yaml="target: {command: python -c 'exit(4)'}")
    watch = start("--watch")
    assert any(line.startswith("Watching for changes") for line in watch.process.stdout)
    done = drillkit("run", project, *QUICK, out=watch.out, forked=True)
    assert (done.status, REFUSAL in done.output) == (2, True)
    assert watch.end(signal.SIGINT).status == 3
