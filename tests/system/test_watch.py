"""`drillkit run --watch`, while a person edits."""

import contextlib
import itertools
import json
import queue
import signal
import subprocess
import sys
import threading

import psutil
import pytest
from drilling import drillkit, until, write_project

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has warm lives")

# A resume charges again unless the key is the same.
PIPELINE = """\
import os, time
from urllib.request import Request, urlopen
import shelf
key = {key}
urlopen(Request(os.environ["API"] + "/charges", b"{{}}", {{"Idempotency-Key": str(key)}}))
"""
# Of one length, as a stale copy or bytecode would be taken for the new one by its size.
FAULTY, REPAIRED = (PIPELINE.format(key=x) for x in ("time.time_ns()", "'order-number'"))
AFRESH = "Setting up afresh"


class Watching:
    def __init__(self, drill):
        self.drill, self._lines = drill, queue.Queue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.drill.process.stdout:
            print(line, end="")
            self._lines.put(line)
        self._lines.put(None)

    def said_until(self, start="Watching for changes"):
        said = [self._lines.get(timeout=120)]
        while not said[-1].startswith(start):
            said.append(self._lines.get(timeout=120))
            assert said[-1] is not None
        return "".join(said)

    @property
    def results(self):
        return json.loads((self.drill.out / "results.json").read_text())

    def end(self):
        self.drill.process.send_signal(signal.SIGINT)
        self._reader.join(120)
        return self.drill.process.wait(120)


@pytest.fixture
def libraries(project, tmp_path):
    """The site-packages of the project, which has a faulty pipeline and one library."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    target = {"command": "python job.py", "python": str(tmp_path / "venv/bin/python")}
    scenario = {
        "target": target | {"env": {"API": "${api.url}"}},
        "services": {"api": {"kind": "http", "idempotency": "stripe"}},
    }
    write_project(project, job_py=FAULTY, scenario_yaml=json.dumps(scenario))
    return write_project(next(tmp_path.glob("venv/lib/*/site-packages")), shelf_py="")


@pytest.fixture
def watch(start, libraries):
    return lambda *options: Watching(start("--watch", "--no-audit", *options))


def essence(results):
    trials = sorted((each["title"], each["verdict"]) for each in results["trials"])
    return results["verdict"], results["doubts"], [x["id"] for x in results["findings"]], trials


def test_each_save_gets_the_verdict_of_a_fresh_drill_on_warm_parents(
    watch, project, runtime, its_engine
):
    watching = watch("--runtime", runtime)
    assert "\nFAIL " in watching.said_until()
    at_first = essence(watching.results)

    (project / ".job.py.swp").write_text("an editor's")
    (project / "job.py.new").write_text(REPAIRED)
    (project / "job.py.new").rename(project / "job.py")
    said = watching.said_until()
    assert "\nPASS " in said and AFRESH not in said
    assert watching.results["warm"]
    runs = [json.loads(each.read_text()) for each in watching.drill.histories()]
    runs.sort(key=lambda run: run["lives"][0]["started"])
    names = [run["trial"]["name"] for run in runs]
    first = next(run["trial"] for run in runs if run["trial"]["kills"])
    assert (first["kills"][0], "fail") in at_first[-1]
    assert names.index(first["name"]) < names.index("baseline-3")

    (project / "job.py").write_text(FAULTY[:70] + "(")
    said = watching.said_until()
    assert "SyntaxError" in said and AFRESH not in said

    (project / "job.py").write_text(FAULTY)
    assert AFRESH not in watching.said_until()
    assert essence(watching.results) == at_first

    assert watching.end() == 1
    assert watching.drill.leftovers(its_engine) == []


def test_no_parent_keeps_a_library_that_has_changed_or_is_imported_no_more(
    watch, project, libraries
):
    """Each time, only a resume differs, so the baselines cannot tell that a parent is stale."""
    resumes = "\nif os.path.exists('begun'): {}\nopen('begun', 'w')\nkey ="
    pipeline = REPAIRED.replace("\nkey =", resumes.format("os.on_resume()"))
    (project / "job.py").write_text(pipeline)
    write_project(libraries, shelf_py="import os; os.on_resume = print")
    watching = watch()
    assert "\nPASS " in watching.said_until()

    (project / "job.py").write_text(pipeline.replace("import shelf", ""))
    said = watching.said_until()
    assert f"{AFRESH}: the imports have changed" in said and "\nFAIL " in said

    (project / "job.py").write_text(pipeline)
    assert "\nPASS " in watching.said_until()

    write_project(libraries, shelf_py="")
    (project / "job.py").touch()
    said = watching.said_until()
    assert f"{AFRESH}: shelf.py has changed" in said and "\nFAIL " in said

    (project / "settings.ini").touch()
    assert "settings.ini may matter" in watching.said_until(AFRESH)
    watching.said_until("Baselines")

    (libraries / "new-1.dist-info").mkdir()
    assert "new-1.dist-info" in watching.said_until(AFRESH)


def test_a_log_a_checks_module_and_a_dead_parent_are_not_kept_from_the_last_drill(watch, project):
    check = """
        import os, sys
        sys.path.insert(0, os.path.dirname(__file__))
        import rules

        def few(run):
            assert rules.IS_FINE
    """
    scenario = json.loads((project / "scenario.yaml").read_text()) | {"checks": ["checks.py:few"]}
    pipeline = PIPELINE.format(key="open('keys.log').read() or time.time_ns()")
    files = {"checks_py": check, "rules_py": "IS_FINE = 1", "keys_log": "order", "job_py": pipeline}
    write_project(project, scenario_yaml=json.dumps(scenario), **files)
    watching = watch()
    assert "\nPASS " in watching.said_until()

    write_project(project, keys_log="", job_py=pipeline)
    said = watching.said_until()
    assert "\nFAIL " in said and AFRESH not in said
    lives = sorted(
        (life["started"], life["ended"])
        for file in watching.drill.histories()
        for life in json.loads(file.read_text())["lives"]
    )
    assert all(one[1] <= other[0] for one, other in itertools.pairwise(lives))  # under --jobs 1

    for parent in psutil.Process(watching.drill.process.pid).children(recursive=True)[::-1]:
        with contextlib.suppress(psutil.NoSuchProcess):
            parent.kill()
    write_project(project, job_py=REPAIRED)
    said = watching.said_until()
    assert f"{AFRESH}: the drill met an error" in said and "\nPASS " in said

    write_project(project, rules_py="IS_FINE = 0")
    assert "check-fails-unkilled" in watching.said_until()


def test_a_broken_scenario_and_a_save_in_mid_drill(watch, project, tmp_path):
    scenario = (project / "scenario.yaml").read_text()
    sticks = f"import time; open({str(tmp_path / 'stuck')!r}, 'w'); time.sleep(600)"
    write_project(project, scenario_yaml="target: {comand: x}", job_py=sticks)
    watching = watch()
    assert "did you mean 'command'" in watching.said_until()

    (project / "scenario.yaml").write_text(scenario)
    until((tmp_path / "stuck").exists)
    (project / "job.py").write_text(REPAIRED)
    said = watching.said_until()
    assert "This drill is abandoned" in said and "\nPASS " in said

    (project / "scenario.yaml").write_text("target:")
    assert "Error: " in watching.said_until()
    assert not (watching.drill.out / "results.json").exists()

    (tmp_path / "stuck").unlink()
    write_project(project, job_py=sticks, scenario_yaml=scenario)
    until((tmp_path / "stuck").exists)
    assert watching.end() == 3
    assert watching.drill.leftovers() == []


def test_ctrl_c_in_a_check_that_does_not_return(watch, project, tmp_path):
    slow = f"import time\ndef slow(run): open({str(tmp_path / 'stuck')!r}, 'w'); time.sleep(600)"
    scenario = json.loads((project / "scenario.yaml").read_text()) | {"checks": ["checks.py:slow"]}
    write_project(project, checks_py=slow, scenario_yaml=json.dumps(scenario))
    watching = watch()
    until((tmp_path / "stuck").exists)

    assert watching.end() == 3
    assert "Traceback" not in watching.said_until("Interrupted")
    assert watching.drill.leftovers() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([".", "--continue"], "--watch does not go with --continue"),
        ([".", "--history", "h.db"], "--watch does not go with --history"),
        ([".", "--scheduler", "nowhere.test"], "--watch does not go with --scheduler"),
        ([".", "--out", "."], "--out cannot be the folder that is watched"),
        (["typo.yaml"], "there is no typo.yaml to watch"),
    ],
)
def test_what_makes_no_sense_is_refused(tmp_path, options, message):
    done = drillkit("run", "--watch", *options, cwd=tmp_path, forked=True)
    assert (done.status, message in done.output) == (2, True)
    assert not list(tmp_path.iterdir())
