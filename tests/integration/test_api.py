"""`drillkit.api`, as a script or a notebook calls it."""

import asyncio
import json
import re
import shutil
import signal
import sys
import threading

import pytest
from drilling import AT_THE_CHARGE, UNKEYED, one_node
from places import DATA

from drillkit import api
from drillkit.store.folder import ResultFolder

QUICK = {"runtime": "process", "seed": 1, "jobs": 1, "audit": False}
# It needs no framework, and so starts quickly.
CHARGES = """\
import os, urllib.request
headers = {"Idempotency-Key": os.environ["KEY"]} if os.environ["KEY"] else {}
urllib.request.urlopen(urllib.request.Request(os.environ["API"] + "/charges", b"{}", headers))
print('{"done": true}')
"""


def charging(folder, key=""):
    folder.mkdir(exist_ok=True)
    (folder / "job.py").write_text(CHARGES)
    env = {"API": "${api.url}", "KEY": key}
    target = {"command": [sys.executable, "job.py"], "env": env, "probe": False}
    return {"target": target, "services": {"api": {"kind": "http", "idempotency": "stripe"}}}


def test_a_drill_in_a_running_loop_prints_nothing_and_tells_its_progress(project, tmp_path, capfd):
    one_node(project, UNKEYED, target={"python": sys.executable})
    events = []

    async def cell():
        options = QUICK | {"out": tmp_path / "out", "fail_fast": True, "budget": "10m"}
        return api.run(str(project / "scenario.yaml"), progress=events.append, **options)

    results = asyncio.run(cell())

    assert results.verdict == "fail"
    assert (results.findings[0].kind, results.audit) == ("duplicate-effect", None)
    assert capfd.readouterr() == ("", "")
    assert isinstance(events[0], api.DrillStarted)
    judged = [x.result for x in events if isinstance(x, api.RunFinished) and x.result]
    assert AT_THE_CHARGE in [each.title for each in judged if each.verdict == "fail"]
    assert (results.folder / "report.html").is_file()
    assert api.load(tmp_path / "out") == results


def test_a_finding_of_a_mapping_is_replayed_by_its_line(project, tmp_path, monkeypatch):
    scenario = charging(project)
    monkeypatch.chdir(tmp_path)

    (finding,) = api.run(scenario, folder=project, **QUICK).findings
    again = eval(finding.replay, {"api": api, "scenario": scenario})

    assert [each.id for each in again.findings] == [finding.id]
    assert again.folder.parent == tmp_path / "reports"
    assert (tmp_path / "reports" / "drillkit.db").is_file()


def test_a_gate_and_an_audit(project, tmp_path):
    (project.parent / "broken.yaml").write_text("target: {comand: x}")
    scenario = charging(project, key="order-1")
    (project / "scenario.yaml").write_text(json.dumps(scenario))

    junit, out = tmp_path / "ci" / "junit.xml", tmp_path / "gate"
    gate = api.gate([project, tmp_path / "broken.yaml"], out=out, junit=junit, **QUICK)
    audit = api.audit(project, runtime="process", jobs=1, out=tmp_path / "audit")

    assert [each.status for each in gate.entries] == ["error", "pass"]
    assert (gate.verdict, gate.exit_status) == ("error", 2)
    assert junit.read_bytes() == (out / "junit.xml").read_bytes()
    assert (audit.verdict, audit.is_audited) == ("inconclusive", False)
    assert (api.load(out), api.load(tmp_path / "audit" / "audit.json")) == (gate, audit)


def test_ctrl_c_in_a_notebook_stops_the_drill_and_leaves_it_to_be_continued(project, tmp_path):
    scenario = charging(project, key="order-1")
    options = QUICK | {"folder": project, "out": tmp_path / "out"}

    def press_ctrl_c(event):
        if event == api.PhaseStarted("Baselines", 3):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    async def cell():
        with pytest.raises(api.Interrupted) as stop:
            api.run(scenario, progress=press_ctrl_c, all=True, **options)
        return stop.value.results

    loop, threads = asyncio.new_event_loop(), set(threading.enumerate())
    usual = signal.getsignal(signal.SIGINT)
    stopped = loop.run_until_complete(cell())
    loop.close()

    assert (stopped.verdict, stopped.doubts[0].code) == ("inconclusive", "interrupted")
    assert signal.getsignal(signal.SIGINT) is usual
    assert not {each for each in threading.enumerate() if not each.daemon} - threads
    merges = set()

    def look(event):
        merges.add(ResultFolder(options["out"]).load_progress().merges)

    continued = api.run(scenario, continues=True, progress=look, **options | {"seed": None})
    assert (continued.verdict, continued.seed, merges) == ("pass", 1, {False})


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"kils": 3}, "unknown option 'kils'; did you mean 'kills'?"),
        ({}, {"kills": 0}, "kills=0: Input should be greater than or equal to 1"),
        ({}, {"cold": "no"}, "cold='no': Input should be a valid boolean"),
        ({}, {"runtime": "podman"}, "runtime='podman': Input should be 'auto', 'docker' or"),
        ({}, {"budget": "soon"}, "budget='soon': "),
        ({}, {"all": True, "kills": 3}, "give either all or kills"),
        ({}, {"continues": True}, "give that as out"),
        ({}, {"folder": "nowhere"}, "nowhere is no folder"),
        ({"audit": {"fail_on": "unread-field"}}, {"audit": False}, "--no-audit would leave out"),
        ({"servces": {}}, {}, "the scenario: servces: unknown key 'servces'; did you mean"),
        ({"checks": {print}}, {}, "the scenario: a set cannot stand in a scenario"),
    ],
)
def test_bad_input_raises_and_writes_nothing(change, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(api.SetupError, match=re.escape(message)):
        api.run({"target": {"command": "true"}} | change, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("call", [api.run, api.audit, api.gate, api.load])
def test_what_is_no_path_is_refused(call):
    with pytest.raises(api.SetupError, match="expected a path, and got a int"):
        call(7)


def test_what_the_first_release_stored_is_loaded(tmp_path):
    with pytest.raises(api.SetupError, match="there are no results in"):
        api.load(tmp_path)
    shutil.copy(stored := DATA / "formats" / "results-1.json", tmp_path / "results.json")
    findings = json.loads(stored.read_text())["findings"]
    assert [each.id for each in api.load(tmp_path).findings] == [each["id"] for each in findings]
