"""Real signals to the commands that run several drills."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import junitparser
import pytest
from drilling import ENV, until, write_project

POSTS = """
    import os, sys, time, urllib.request
    if sys.argv[1:]:
        time.sleep(600)
    headers = {"Idempotency-Key": "order-1"}
    urllib.request.urlopen(urllib.request.Request(os.environ["API"] + "/charges", b"{}", headers))
"""


def posting(folder, **target):
    target = {"command": "python job.py", "env": {"API": "${api.url}"}} | target
    scenario = {"target": target, "services": {"api": {"kind": "http", "idempotency": "stripe"}}}
    write_project(folder, job_py=POSTS, scenario_yaml=json.dumps(scenario))


def processes_in(folder):
    """Their command lines."""
    for each in Path("/proc").glob("[0-9]*"):
        try:
            if (each / "cwd").readlink().is_relative_to(folder):
                yield (each / "cmdline").read_text()
        except OSError:
            continue


def stopped(folder, words, number, when):
    """Ctrl-C reaches the whole group, as from a terminal. Nothing may be left afterwards."""
    (scratch := folder / "tmp").mkdir()
    command = [sys.executable, "-m", "drillkit", *words, "--runtime", "process"]
    with (log := folder / "log").open("w") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=ENV | {"TMPDIR": str(scratch)},
            stdout=output,
            stderr=output,
            process_group=0,
        )
    try:
        until(lambda: process.poll() is not None or when())
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        assert process.wait(300) == 3
    finally:
        process.kill()
        print(said := log.read_text())
    assert ([*scratch.iterdir()], [*processes_in(folder)]) == ([], [])
    assert "Traceback" not in said
    return said


@pytest.mark.parametrize(
    ("number", "words"),
    [
        (signal.SIGINT, ["gate", "--out", "out", "--junit", "copy.xml"]),
        (signal.SIGTERM, ["scheduled", "--reports", "out", "@daily"]),
    ],
)
def test_a_stopped_gate_is_inconclusive_although_all_so_far_has_passed(number, words, tmp_path):
    posting(tmp_path / "drills/a")
    posting(tmp_path / "drills/b", resume="sh -c 'exec python job.py dawdling'", timeout="10m")
    posting(tmp_path / "drills/c")

    def is_in_a_resume():
        return any("job.py\0dawdling" in each for each in processes_in(tmp_path))

    said = stopped(tmp_path, [*words, "drills", "--kills", "1"], number, is_in_a_resume)
    assert "INCONCLUSIVE  gate: The gate was interrupted." in said
    (file,) = tmp_path.rglob("gate.json")
    gate = json.loads(file.read_text())
    assert gate["status"] == "inconclusive"
    assert [(x["scenario"], x["status"], x["folder"]) for x in gate["entries"]] == [
        ("b", "inconclusive", "b"),
        ("c", "inconclusive", None),
        ("a", "pass", "a"),
    ]
    assert "<title>INCONCLUSIVE: gate" in file.with_name("report.html").read_text()
    assert "drillkit: INCONCLUSIVE" in file.with_name("summary.md").read_text()
    junit = tmp_path / "copy.xml" if "--junit" in words else file.with_name("junit.xml")
    assert junitparser.JUnitXml.fromfile(str(junit)).errors == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_demo_is_inconclusive_and_keeps_no_earlier_pass(number, tmp_path):
    out = tmp_path / "out"
    write_project(out / "repaired", results_json='{"verdict": "pass"}', report_html="PASS")
    has_begun = (out / "faulty/histories/baseline-1.json").exists
    said = stopped(tmp_path, ["demo", "--out", "out"], number, has_begun)
    assert "INCONCLUSIVE  refunds-faulty: The drill was interrupted" in said
    assert json.loads((out / "faulty/results.json").read_text())["verdict"] == "inconclusive"
    assert "<title>INCONCLUSIVE" in (out / "faulty/report.html").read_text()
    assert not [*(out / "repaired").iterdir()]
