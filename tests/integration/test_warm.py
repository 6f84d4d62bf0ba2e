"""A forked life behaves like a new process, and nothing passes from one to the next."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from drilling import write_project

REQUEST = """
from urllib.request import Request, urlopen
urlopen(Request(os.environ["API"], b"{}", {"Idempotency-Key": "k"}))
"""


@pytest.fixture
def target(project, tmp_path):
    """A target with no graph, in an environment of its own that has one library, `shelf`."""
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)

    def target(program, library="", command="python pipeline.py", ending="", **services):
        write_project(next(venv.glob("lib/*/site-packages")), shelf_py=library)
        spec = {
            "command": command,
            "python": str(venv / "bin/python"),
            "env": {"API": "${api.url}"},
        }
        scenario = {
            "target": spec,
            "services": {"api": {"kind": "http", "idempotency": "stripe"}} | services,
        }
        write_project(
            project, pipeline_py=program, scenario_yaml=json.dumps(scenario), ending_py=ending
        )
        text = (project / "pipeline.py").read_text() + REQUEST + (project / "ending.py").read_text()
        (project / "pipeline.py").write_text("import json, os, sys\n" + text)

    return target


def results_of(drill, warm):
    histories = [drill.history(file.stem) for file in (drill.out / "histories").iterdir()]
    return [each["lives"][-1]["result"] for each in histories if each["warm"] == warm]


@pytest.mark.parametrize("command", ["python pipeline.py a 'b c'", "python -O -m pipeline a"])
def test_a_fork_starts_and_ends_like_a_new_process(drill, target, runtime, command):
    program = """
        import atexit, shelf
        class Last:
            def __del__(self, write=os.write, dumps=json.dumps):
                write(1, dumps(self.facts).encode())
        last = Last()
        last.facts = [__name__, sys.argv[1:], __debug__, sys.path[0] == os.getcwd(), shelf.API]
        last.facts += [sys.stdin.read(), [name for name in os.environ if "PARENT" in name]]
        shelf.cache = open("unflushed", "w")
        shelf.cache.write("kept")
        atexit.register(last.facts.append, "exit handler")
    """
    target(
        program,
        "import os; API = os.environ['API']",
        command,
        out={"kind": "files", "path": "unflushed"},
    )
    done = drill("--runtime", runtime)
    assert (done.status, done.results["warm"], done.results["masks"]) == (0, True, [])
    (cold, *_), forked = results_of(done, warm=False), results_of(done, warm=True)
    assert (cold[0], cold[-1]) == ("__main__", "exit handler")
    assert forked == [cold] * len(forked)


def test_nothing_passes_from_one_life_to_the_next(drill, target, runtime):
    program = """
        import random, shelf, subprocess, tempfile
        assert shelf.seen == []
        shelf.seen.append(1)
        in_container = os.getcwd().startswith("/drillkit")
        for folder in [tempfile.gettempdir(), *["/tmp", "/dev/shm"] * in_container]:
            open(folder + "/left-behind", "x")
        subprocess.Popen(["sleep", "612.5"], start_new_session=os.getppid() == shelf.parent)
    """
    ending = 'print(json.dumps([random.random(), shelf.dice.random(), hash("text")]))'
    target(
        program,
        "import os, random; seen, dice, parent = [], random.Random(), os.getpid()",
        ending=ending,
    )
    done = drill("--runtime", runtime)
    assert (done.status, done.results["warm"]) == (0, True)
    draws, own_draws, hashes = zip(*results_of(done, warm=True), strict=True)
    assert len(set(draws)) == len(set(own_draws)) == len(draws) > 4
    assert len(set(hashes)) > 1
    running = subprocess.run(
        ["grep", "-las", "612[.]5", *Path("/proc").glob("*/cmdline")], capture_output=True
    )
    assert running.stdout == b""


@pytest.mark.quick
def test_a_library_sees_what_the_target_put_into_the_environment_first(drill, target):
    program = """
        assert "MODE" not in os.environ
        os.environ["MODE"] = "strict"
        import shelf
        assert shelf.MODE == "strict"
    """
    target(program, "import os; MODE = os.environ.get('MODE')")
    results = drill().results
    assert (results["verdict"], results["warm"]) == ("pass", True)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"command": "sh -c 'python pipeline.py; true'"}, "does not start Python directly"),
        (
            {
                "program": "os.environ['RUN'] = os.urandom(8).hex(); import shelf",
                "library": "import os; os.getenv('RUN')",
            },
            "changes RUN",
        ),
        (
            {
                "program": "sys.patched = 1; import shelf; print(shelf.SAW)",
                "library": "import sys; SAW = int(hasattr(sys, 'patched'))",
            },
            "did not behave like a new process",
        ),
    ],
    ids=["shell", "environment", "patching"],
)
def test_where_forking_is_unsafe_lives_run_cold(drill, target, changes, reason):
    target(**{"program": "import shelf"} | changes)
    done = drill()
    assert (done.status, done.results["warm"], done.results["masks"]) == (0, False, [])
    assert reason in done.output
    assert not any(done.history(trial["name"])["warm"] for trial in done.results["trials"])


THREAD = "import _thread, time; _thread.start_new_thread(time.sleep, (99,))"


@pytest.fixture
def libraries(tmp_path):
    """Each notes in `PID` which process imported it."""

    def install(**sources):
        for name, source in sources.items():
            file = next(tmp_path.glob("venv/lib/*/site-packages")) / f"{name.replace('__', '/')}.py"
            file.parent.mkdir(exist_ok=True)
            file.write_text(f"import os; PID = os.getpid()\n{source}")

    return install


def test_only_what_is_unsafe_at_import_is_left_out_of_the_parent(drill, target, libraries, runtime):
    libraries(
        kit__pump=f"import helper; {THREAD}",
        kit__plain="",
        helper="open(__file__).close()",
        diary="log = open('diary.log', 'a')",
        late="from kit import pump",  # It is there by then, so no finder hears of this.
        optional="try: import diary\nexcept BaseException: os._exit(9)",
        named="import importlib; importlib.import_module('late')",
    )
    names = "kit.pump", "diary", "late", "optional", "named"
    # It is no part of the outcome, which a cold life and a fork must agree on.
    check = f"""
        own = [x for x, y in sys.modules.items() if getattr(y, "PID", 0) == os.getpid()]
        assert set(own) in ({set(names)}, {{*{names}, "kit.plain", "helper"}}), own
    """
    target("import kit.pump, diary, late, optional, named, shelf", "import kit.plain", ending=check)
    for scouts in (1, 0):  # The second drill knows already.
        done = drill("--runtime", runtime, "--kills", 1, "--no-audit", "-v")
        assert (done.status, done.results["warm"]) == (0, True)
        assert done.history("trial-1")["warm"]
        assert done.output.count("Looking for the culprit") == scouts
        (note,) = (each for each in done.results["notes"] if "at import" in each)
        assert "5 modules" in note
        assert note.endswith("diary opens a file; kit.pump starts a thread.")


def test_the_next_library_to_start_a_shared_thread_is_left_out_too(drill, target, libraries):
    libraries(
        pool=f"import functools\n@functools.cache\ndef start(): {THREAD}",
        one="import pool; pool.start()",
        two="import pool; pool.start()",
    )
    target("import one, two")
    results = drill("--kills", 1).results
    assert (results["verdict"], results["warm"]) == ("pass", True)
    assert any("one starts a thread; two starts a thread" in each for each in results["notes"])


def test_what_an_earlier_drill_imported_does_not_reach_a_later_one(
    drill, target, libraries, tmp_path
):
    """The second slot's parents import on a guess, while the first runs the cold baseline."""
    libraries(patch="import sys; sys.patched = True")
    env = {"XDG_CACHE_HOME": str(cache := tmp_path / "cache")}
    ending = "os.environ['KEY'] = 'hush-hush'; print(json.dumps(hasattr(sys, 'patched')))"
    for imports, is_patched in (("shelf, patch", True), ("shelf", False), ("shelf, patch", True)):
        target(f"import {imports}", ending=ending)
        done = drill("--jobs", 2, "--kills", 1, "--no-audit", env=env)
        assert (done.status, done.results["warm"]) == (0, True)
        assert set(results_of(done, warm=True)) == {is_patched}
        (kept,) = cache.glob("drillkit/*/surveys/*")
        assert ('"patch"' in kept.read_text(), "hush" in kept.read_text()) == (is_patched, False)
    kept.write_text('{"first_imports": 7')
    assert drill("--kills", 1, "--no-audit", env=env).status == 0


def test_behind_a_plain_shell_kills_are_forked_and_faults_are_not(drill, target, project):
    target("import shelf", command="sh -c 'MODE=x python pipeline.py'")
    scenario = json.loads((file := project / "scenario.yaml").read_text())
    file.write_text(json.dumps(scenario | {"faults": ["sigterm"]}))
    done = drill("--no-audit")
    histories = [done.history(each["name"]) for each in done.results["trials"]]
    manners = {("sigterm" in each["trial"]["kills"][0], each["warm"]) for each in histories}
    assert (done.status, manners) == (0, {(False, True), (True, False)})


def test_a_worker_is_forked_though_it_runs_another_python(drill, target, project):
    ending = """
        subprocess.run([sys.executable, "-c", "pass"])
        os.makedirs("done", exist_ok=True)
        time.sleep(600)
    """
    target("import subprocess, time", ending=ending)
    scenario = json.loads((file := project / "scenario.yaml").read_text())
    waits = "import os, time\nwhile not os.path.exists('done'): time.sleep(0.02)"
    scenario["target"] |= {"client": ["python", "-c", waits], "quiet": 0.1}
    file.write_text(json.dumps(scenario))
    assert drill("--kills", 1, "--no-audit").results["warm"]


def test_cold_forks_nothing(drill, target):
    target("import shelf")
    done = drill("--cold")
    assert (done.status, results_of(done, warm=True)) == (0, [])


# A library that was imported in another process shows that this one is a fork.
IS_FORK = "import os; PID = os.getpid()"
RESUMED_FORK = """
    import shelf, time
    resumed = os.path.exists("started")
    open("started", "w")
    if resumed and shelf.PID != os.getpid():
        {}
"""


def test_damage_that_does_not_come_back_cold_is_flaky_and_still_fails(drill, target):
    target(RESUMED_FORK.format("sys.exit(4)"), IS_FORK)
    done = drill("--kills", 1)
    (finding,) = done.results["findings"]
    assert (done.status, finding["kind"], finding["flaky"]) == (1, "resume-crashed", True)


def test_a_hang_that_does_not_come_back_cold_is_inconclusive(drill, target):
    target(RESUMED_FORK.format("time.sleep(600)"), IS_FORK)
    done = drill("--kills", 1)
    assert (done.status, done.codes()) == (3, {"hang-not-confirmed"})


def test_rare_variation_is_not_blamed_on_the_kill(drill, target, tmp_path):
    """Every sixth run prints another word, so no baseline does."""
    counter = tmp_path / "runs"
    ending = f"""
        open({str(counter)!r}, "a").write(".")
        runs = os.path.getsize({str(counter)!r})
        print(json.dumps({{"mood": "usual" if runs % 6 else "odd"}}))
    """
    target("import shelf", ending=ending)
    results = drill().results
    assert results["verdict"] == "pass"
    assert [mask["where"] for mask in results["masks"]] == ["output:mood"]


@pytest.mark.parametrize(
    ("ending", "status"),
    [("pass", 0), ("raise SystemExit(4)", 4), ("sys.exit('no')", 1), ("1 / 0", 1)],
)
def test_a_fork_keeps_its_exit_status(drill, target, ending, status):
    target(RESUMED_FORK.format(ending), IS_FORK)
    trial = drill("--kills", 1).history("trial-1")
    assert (trial["warm"], trial["lives"][1]["exit_status"]) == (True, status)
