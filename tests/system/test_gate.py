"""`drillkit gate` and the pytest plugin, with real drills."""

import json
import subprocess
import sys

import junitparser
from auditing import planted
from drilling import ENV, KEYED, UNKEYED, drillkit, one_node, write_project

QUICK = ("--runtime", "process", "--jobs", 1, "--seed", 1, "--kills", 3)


def gate(folder, *args, env=None):
    done = drillkit("gate", *args, *QUICK, out=folder / "out", cwd=folder, env=env)
    print(done.output)
    return done


def stored(done):
    return json.loads((done.out / "gate.json").read_text())


def outcomes(file):
    (suite,) = junitparser.JUnitXml.fromfile(str(file))
    return {case.name: [type(each).__name__ for each in case.result] for case in suite}


def test_one_verdict_over_many_scenarios_and_then_only_for_new_findings(tmp_path):
    secret = {"env": {"SHOP_KEY": "swordfish-42"}}
    ending = "print(os.environ['SHOP_KEY']); sys.exit(os.environ['SHOP_KEY'] + ' is ' + '<stale>')"
    one_node(tmp_path / "drills/keyed", KEYED)
    one_node(tmp_path / "drills/unkeyed", UNKEYED)
    one_node(tmp_path / "drills/crashes", ending=ending, target=secret)
    write_project(tmp_path / "drills/typo", scenario_yaml="target: {comand: x}")

    done = gate(tmp_path, "drills", "--junit", "ci/j.xml", "--summary", "ci/s.md")
    assert done.status == 1
    assert outcomes(tmp_path / "ci/j.xml") == {
        "unkeyed": ["Failure"],
        "drills/typo/scenario.yaml": ["Error"],
        "crashes": ["Error"],
        "keyed": [],
    }
    assert "drillkit replay" in (tmp_path / "ci/s.md").read_text()
    assert " is <stale>" in done.output.partition("Its last output:")[2]
    assert " is <stale>\n```" in (tmp_path / "ci/s.md").read_text()
    assert " is &lt;stale&gt;" in (tmp_path / "ci/j.xml").read_text()
    assert " is <stale>" in (done.out / "drillkit.sarif").read_text()
    assert "did you mean" in (done.out / "report.html").read_text()
    assert not [x for x in done.out.rglob("*.*") if "swordfish" in x.read_text()]
    assert not (tmp_path / "reports").exists()

    one_node(tmp_path / "drills/keyed", UNKEYED)
    done = gate(tmp_path, "drills/keyed", "drills/unkeyed", "--since", "out")
    statuses = {entry["scenario"]: entry["status"] for entry in stored(done)["entries"]}
    assert (done.status, statuses) == (1, {"keyed": "fail", "unkeyed": "pass"})


def test_a_policy_forbids_a_remark_and_a_waiver_lets_it_pass(tmp_path):
    program = """
        class State(TypedDict): step: int; pair: Any
        def work(state): return {"pair": (state["step"], 2)}
        graph = chain(State, work)
    """
    planted(tmp_path / "drills", program)
    policy = tmp_path / "drillkit-policy.yaml"
    policy.write_text("fail_on: lossy-field")
    done = gate(tmp_path, "drills")
    (concern,) = stored(done)["entries"][0]["concerns"]
    assert (done.status, concern["title"]) == (1, "lossy-field in pair")

    terms = {"owner": "ops", "reason": "known", "expires": "2999-01-01"}
    waivers = [terms | {"id": concern["id"]}, terms | {"id": "0" * 12, "expires": "2020-01-01"}]
    policy.write_text(json.dumps({"fail_on": "lossy-field", "waivers": waivers}))
    done = gate(tmp_path, "drills")
    assert done.status == 0
    for name in ("summary.md", "junit.xml"):
        assert "expired on 2020-01-01" in (done.out / name).read_text()


def test_a_gate_that_tests_nothing_holds(tmp_path):
    (tmp_path / "empty").mkdir()
    done = gate(tmp_path, "empty", "--junit", "j.xml")
    assert (done.status, outcomes(tmp_path / "j.xml")) == (3, {"scenarios found": ["Error"]})
    for mistake in (["missing"], ["empty", "--since", "empty"], ["empty", "--policy", "none"]):
        done = gate(tmp_path, *mistake, "--junit", "j.xml")
        assert (done.status, (tmp_path / "j.xml").read_text()) == (2, "")
        assert not list(done.out.iterdir())
    write_project(tmp_path / "empty", scenario_yaml="target: {}")
    assert gate(tmp_path, "empty").status == 2


def run_pytest(folder, *args):
    command = [sys.executable, "-m", "pytest", "-q", "-rA", "-p", "no:xdist", *args]
    return subprocess.run(command, cwd=folder, env=ENV, capture_output=True, text=True).stdout


def test_pytest_collects_scenarios_when_asked_and_else_imports_nothing(tmp_path):
    one_node(tmp_path / "keyed", KEYED)
    one_node(tmp_path / "unkeyed", UNKEYED)
    test = """
        import sys
        def test_imports():
            own = {name for name in sys.modules if name.startswith("drillkit")}
            assert own == {"drillkit", "drillkit.pytest_plugin"}
    """
    write_project(tmp_path, test_own_py=test, compose_yaml="services: {}", pytest_ini="[pytest]")
    assert run_pytest(tmp_path).splitlines()[-1].startswith("1 passed")

    options = " ".join(map(str, QUICK)) + " --out out --junit=j.xml --summary s.md"
    (tmp_path / "s.md").write_text("An earlier pass")
    output = run_pytest(tmp_path, "--drillkit", "-m", "drillkit", f"--drillkit-options={options}")
    assert "PASSED keyed/scenario.yaml::drill" in output
    assert "FAILED unkeyed/scenario.yaml::drill" in output
    assert "duplicate-effect in work" in output
    assert output.splitlines()[-1].startswith("1 failed, 1 passed, 1 deselected")
    for name, status in (("keyed%2Fscenario.yaml", "pass"), ("unkeyed%2Fscenario.yaml", "fail")):
        assert json.loads((tmp_path / "out" / name / "gate.json").read_text())["status"] == status
        assert ("<failure" in (tmp_path / f"j-{name}.xml").read_text()) == (status == "fail")
    assert "<failure" in (tmp_path / "j.xml").read_text()
    summaries = [each.read_text() for each in sorted(tmp_path.glob("s-*.md"))]
    assert (tmp_path / "s.md").read_text() == "".join(summaries[::-1])


def test_pytest_does_not_pass_when_it_finds_no_scenario(tmp_path):
    write_project(tmp_path / "drills", scenario_yaml="target: {command: x}")
    write_project(tmp_path / "tests", test_own_py="def test_own(): pass")
    write_project(tmp_path, pytest_ini="[pytest]\ntestpaths = tests\ndrillkit = true")
    for args in ((), ("--drillkit", "tests")):
        output = run_pytest(tmp_path, *args)
        assert "No scenario was collected" in output
        assert output.splitlines()[-1].startswith("1 failed, 1 passed")
    assert run_pytest(tmp_path, "tests").splitlines()[-1].startswith("1 passed")
