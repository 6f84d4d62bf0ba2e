"""A gate or an audit that was stopped goes on where it was."""

import json
import signal

import pytest
from auditing import audit_of, planted
from drilling import drillkit, write_project
from mortal import faulty_order

from drillkit import api

QUICK = ("--runtime", "process", "--jobs", 1)


def stamps(files):
    return {file: file.stat().st_mtime_ns for file in files}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_gate_repeats_no_trial_and_excuses_none_of_its_own_findings(
    start, project, tmp_path, number
):
    for name in "ab":
        faulty_order(project / name, name=name)
    out, history = tmp_path / "out", tmp_path / "history.db"
    (tmp_path / "none").mkdir()
    assert api.gate(tmp_path / "none", out=out).entries == ()
    options = ["--since", out, "--history", history, "--seed", 77, "--kills", 3]
    gate = start(*options, command="gate")
    gate.wait_for((out / "b/histories/baseline-1.json").exists)
    stopped = gate.end(number)
    if number == signal.SIGINT:
        assert f"--continue --out {out} --history {history}" in stopped.output
    finished = stamps(out.glob("*/histories/trial-*.json"))

    same = {"out": out, "runtime": "process", "jobs": 1, "kills": 3, "continues": True}
    with pytest.raises(api.SetupError, match="it has the seed 77"):
        api.gate(project, seed=2, **same)
    with pytest.raises(api.SetupError, match="is for `drillkit gate` to continue"):
        api.run(project / "a", **same)

    found = api.gate(project, since=out, history=history, **same)
    assert (found.exit_status, found.seed) == (1, 77)
    assert [(each.status, each.trials) for each in found.entries] == [("fail", 3)] * 2
    assert "This drill was continued, and took over 3 trials." in found.entries[0].notes
    assert stamps(finished) == finished
    assert [len(api.load(out / name).past.drills) for name in "ab"] == [1, 1]
    assert [*out.rglob("unfinished-*")] == []
    again = drillkit("gate", project, "--continue", out=out)
    assert (again.status, "it has finished, with the verdict fail" in again.output) == (2, True)


def test_after_an_error_a_gate_goes_on_but_drills_anew_what_has_changed(project, tmp_path):
    posts = """
        import os, urllib.request as web
        web.urlopen(web.Request(os.environ["API"] + "/charges", b"{}", {"Idempotency-Key": "a"}))
    """
    for name in ("changed", "kept", "mended"):
        write_project(faulty_order(project / name, name=name), order_py=posts)
    scenario = (file := project / "mended/scenario.yaml").read_text()
    file.write_text("target: {comand: x}")
    options = {"out": tmp_path / "out", "runtime": "process", "jobs": 1, "continues": True}
    assert [x.status for x in api.gate(project, **options).entries] == ["error", "pass", "pass"]

    file.write_text(scenario)
    write_project(project / "changed", order_py=posts.replace("Idempotency-Key", "X-Key"))
    changed, kept, mended = api.gate(project, **options).entries
    assert [x.status for x in (changed, kept, mended)] == ["fail", "pass", "pass"]
    assert "started anew, since there have been changes to order.py" in " ".join(changed.notes)
    assert "was continued" in " ".join(kept.notes)


def test_a_gate_that_goes_on_with_fewer_trials_does_not_pass_what_had_failed(project, tmp_path):
    program = faulty_order(project / "order") / "order.py"
    program.write_text(program.read_text().replace('{} if name == "charge" else ', ""))
    write_project(project / "broken", scenario_yaml="target: {comand: x}")  # so it can go on
    options = {"out": tmp_path / "out", "runtime": "process", "seed": 1, "continues": True}
    assert [x.status for x in api.gate(project, **options).entries] == ["fail", "error"]
    for _ in range(2):
        _, order = api.gate(project, kills=1, **options).entries
        assert (order.status, order.trials) == ("inconclusive", 1)
        assert "notice" in order.doubts[0]


def test_a_trial_that_had_failed_does_not_pass_by_being_run_again(project, tmp_path):
    (unlucky := tmp_path / "unlucky").touch()
    posts = f"""
        import os, urllib.request as web
        key = "b" if os.path.exists("begun") and os.path.exists({str(unlucky)!r}) else "a"
        open("begun", "w").close()
        web.urlopen(web.Request(os.environ["API"] + "/charges", b"", {{"Idempotency-Key": key}}))
    """
    write_project(faulty_order(project / "order"), order_py=posts)
    write_project(project / "broken", scenario_yaml="target: {comand: x}")  # so it can go on
    options = {"out": tmp_path / "out", "runtime": "process", "seed": 1, "continues": True}
    assert [x.status for x in api.gate(project, **options).entries] == ["fail", "error"]
    unlucky.unlink()
    for _ in range(2):  # The first takes over no warm run, and the second only the luckier ones.
        _, order = api.gate(project, cold=True, **options).entries
        assert order.status == "inconclusive"
        assert "not seen again" in order.doubts[0]


def test_an_audit_repeats_no_run(start, project, tmp_path):
    program = """
        class State(TypedDict): step: int; pair: Any
        def work(state): return {"pair": (state["step"], 2)}
        def bill(state): post("/charges")
        graph = chain(State, work, bill)
    """
    planted(project, program)
    audit = start("--seed", 77, command="audit")
    audit.wait_for(lambda: audit.histories("study-*"))
    stopped = audit.end(signal.SIGINT)
    assert (stopped.status, f"--continue --out {audit.out}\n" in stopped.output) == (3, True)
    finished = stamps(audit.histories())
    options = {"out": audit.out, "runtime": "process", "continues": True}
    with pytest.raises(api.SetupError, match="is for `drillkit audit` to continue"):
        api.run(project, **options)

    done = drillkit("audit", project, *QUICK, "--continue", out=audit.out)
    found = audit_of(done)
    assert (done.status, found["seed"]) == (0, 77)
    assert {"refired-effect"} < {each["kind"] for each in found["remarks"]}
    assert "This audit was continued" in json.dumps(found["notes"])
    assert stamps(finished) == finished
    with pytest.raises(api.SetupError, match="it has finished"):
        api.audit(project, **options)
