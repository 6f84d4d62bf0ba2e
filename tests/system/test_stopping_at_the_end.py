"""Signals, and the reports that are written at a drill's end."""

import signal
import subprocess
import sys

import pytest
from drilling import ENV
from mortal import faulty_order

from drillkit import api

# Each time, so that a gate gets a second signal while it reports the first.
SIGNALLED = """
import signal
from drillkit import cli
from drillkit.report import html

def signalled(render):
    return lambda *given, **named: signal.raise_signal(signal.SIGTERM) or render(*given, **named)

for name in ("render", "render_audit", "render_gate"):
    setattr(html, name, signalled(getattr(html, name)))
cli.main()
"""


def stopped_in_its_report(project, out, *words):
    faulty_order(project)
    options = ["--runtime", "process", "--seed", "1", "--jobs", "1", "--out", out]
    command = [sys.executable, "-c", SIGNALLED, *words, project, *options]
    done = subprocess.run(command, env=ENV, capture_output=True, text=True, timeout=300)
    assert (done.returncode, "Traceback" in done.stderr) == (3, False)
    return done.stdout, (out / "report.html").read_text()


def test_a_drill_keeps_its_verdict_and_has_nothing_to_continue(project, tmp_path):
    said, page = stopped_in_its_report(project, tmp_path / "out", "run", "--fail-fast")
    assert ("FAIL  order" in said, "--continue" in said) == (True, False)
    assert "<title>FAIL" in page
    with pytest.raises(api.SetupError, match="it has finished, with the verdict fail"):
        api.run(project, out=tmp_path / "out", continues=True)


def test_an_audit_has_its_report(project, tmp_path):
    _, page = stopped_in_its_report(project, tmp_path / "out", "audit")
    assert "</html>" in page


def test_a_gate_takes_its_verdict_back_in_every_file(project, tmp_path):
    said, page = stopped_in_its_report(project, tmp_path / "out", "gate", "--kills", "1")
    assert "INCONCLUSIVE  gate: The gate was interrupted." in said
    assert "<title>INCONCLUSIVE" in page
    assert "drillkit: INCONCLUSIVE" in (tmp_path / "out/summary.md").read_text()


def test_a_gate_stops_although_the_partial_results_cannot_be_stored(start, project):
    for name in "ab":
        faulty_order(project / name, sticks="always", name=name)
    gate = start(command="gate")
    gate.wait_for(lambda: any("order.py" in each for each in gate.processes().values()))
    (gate.out / "a/results.json").mkdir()
    done = gate.end(signal.SIGINT)
    assert (done.status, "The gate was interrupted" in done.output) == (2, True)
    assert "Drilling b" not in done.output
