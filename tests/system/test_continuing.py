"""A drill that was killed goes on where it had stopped."""

import contextlib
import json
import random
import re
import signal
import sqlite3
import time

import psutil
import pytest
from drilling import SWEEP, UNKEYED, drillkit, one_node, require_temporal, until, write_project
from mortal import Mortal, faulty_order
from places import DATA
from redis_fixtures import require_a_server

KILLS_IN_A_DRILL = 5 if SWEEP else 2


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    home = tmp_path_factory.mktemp("uninterrupted")
    with Mortal(home, faulty_order(home / "project"), "--runtime", "process", "--seed", 1) as drill:
        done = drill.end()
    assert {kind for kind, _ in done.found()} == {"duplicate-effect", "lost-effect"}
    return done


def faulty_system(folder):
    env = {"API": "${api.url}", "CACHE": "${cache.url}", "SHOP_TOKEN": "the-shops-secret"}
    commands = {"command": "python counted.py worker", "client": "python counted.py client"}
    scenario = {
        "name": "order",
        "target": commands | {"env": env | {"PYTHONHASHSEED": "0"}},
        "services": {
            "api": {"kind": "http", "idempotency": "stripe"},
            "cache": {"kind": "redis"},
            "flow": {"kind": "temporal"},
        },
    }
    program = (DATA / "temporal/counted.py").read_text()
    return write_project(folder, counted_py=program, scenario_yaml=json.dumps(scenario))


@pytest.fixture(scope="module")
def uninterrupted_system(tmp_path_factory):
    require_temporal()
    require_a_server()
    home = tmp_path_factory.mktemp("uninterrupted-system")
    options = "--runtime", "process", "--seed", 1
    with Mortal(home, faulty_system(home / "project"), *options) as drill:
        done = drill.end()
    assert (done.status, done.codes()) == (1, set())
    return done


def essence(results):
    """Without the digests of secrets, for which each drill has its own key."""
    results = json.loads(re.sub(r"\[redacted \w+\]", "[redacted]", json.dumps(results)))
    return (
        results["verdict"],
        results["doubts"],
        [[each[key] for key in ("id", "what", "trials", "flaky")] for each in results["findings"]],
        [[each[key] for key in ("name", "title", "verdict")] for each in results["trials"]],
    )


def stored_files(out):
    return [*out.glob("*.json"), *out.glob("histories/*.json")]


def finished_trials(drill):
    return {file: file.stat().st_mtime_ns for file in drill.histories("trial-*")}


def drills_in(history):
    with contextlib.closing(sqlite3.connect(history)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return []
        count = "SELECT count(*) FROM sightings WHERE drill = number"
        return database.execute(f"SELECT verdict, ({count}) FROM drills").fetchall()


@pytest.mark.parametrize(
    ("seed", "runtime"),
    [(x, "docker" if x % 4 == 3 else "process") for x in (range(10) if SWEEP else (0, 3))],
)
def test_a_drill_that_is_killed_at_seeded_moments_finds_the_same(
    start, project, tmp_path, uninterrupted, runtime, its_engine, seed
):
    faulty_order(project)
    options = ["--runtime", runtime, "--jobs", 1 + seed % 2]
    kill_and_continue(start, options, uninterrupted, its_engine, seed, tmp_path / "history.db")


@pytest.mark.parametrize(
    ("seed", "runtime"),
    [(x, "docker" if x % 4 == 3 else "process") for x in (range(10) if SWEEP else [1])],
)
def test_a_system_with_redis_and_temporal_that_is_killed_at_seeded_moments_finds_the_same(
    start, project, tmp_path, uninterrupted_system, runtime, its_engine, seed
):
    faulty_system(project)
    options = ["--runtime", runtime, "--jobs", 1 + seed % 2]
    history = tmp_path / "history.db"
    kill_and_continue(start, options, uninterrupted_system, its_engine, seed, history)


def kill_and_continue(start, options, uninterrupted, engine, seed, history):
    """A moment is a little after some file is stored. The last file is results.json, and after
    it come the history and the report."""
    chance = random.Random(seed)
    files = len(stored_files(uninterrupted.out))
    moments = sorted(chance.sample(range(files), KILLS_IN_A_DRILL))
    moments[-1] = None if seed % 2 == 0 else moments[-1]
    options = [*options, "--history", history, "--continue"]
    whole, finished = ("fail", len(uninterrupted.results["findings"])), {}

    def kill_at(moment):
        drill = start(*options)
        if moment is None:
            drill.wait_for((drill.out / "results.json").exists)
            time.sleep(chance.uniform(0, 0.01))
        else:
            drill.wait_for(lambda: len(stored_files(drill.out)) >= moment)
            time.sleep(chance.uniform(0, 0.05))
        family = psutil.Process(drill.process.pid).children(recursive=True)
        assert drill.end(signal.SIGKILL).status == -signal.SIGKILL
        until(lambda: not drill.leftovers(engine))
        assert psutil.wait_procs(family, timeout=60)[1] == []
        assert drills_in(history) in ([], [whole])
        return finished_trials(drill)

    for moment in moments:
        finished = kill_at(moment) | finished

    drill = start(*options)
    done = drill.end()
    assert (done.status, essence(done.results)) == (1, essence(uninterrupted.results))
    assert finished.items() <= finished_trials(drill).items()
    assert drills_in(history) == [whole]
    assert "order" in drillkit("history", "--history", history).output
    assert not any("shops-secret" in file.read_text() for file in done.out.rglob("*.*"))
    assert [
        x.name for x in done.out.rglob("*") if x.suffix == ".part" or "unfinished" in x.name
    ] == []


def test_a_graph_goes_on_after_ctrl_c_with_its_own_seed(start, project, tmp_path):
    one_node(project, UNKEYED)
    drill = start("--seed", 77)
    drill.wait_for(lambda: len(drill.histories("trial-*")) > 1)
    assert drill.end(signal.SIGINT).status == 3

    done = drillkit("run", project, "--runtime", "process", "--continue", out=drill.out)
    assert (done.status, done.results["seed"], done.codes()) == (1, 77, set())
    assert [kind for kind, _ in done.found()] == ["duplicate-effect"]
    assert "This drill was continued, and took over" in done.output


def test_only_the_same_unfinished_drill_is_continued(start, project, uninterrupted):
    def refusal(*options):
        done = start("--continue", *options).end()
        assert done.status == 2
        return done.output

    faulty_order(project, sticks="resuming")
    assert "it has finished, with the verdict fail" in refusal("--out", uninterrupted.out)

    drill = start()
    drill.wait_for(lambda: drill.histories("trial-*"))
    assert f"still running, as process {drill.process.pid}" in refusal()
    assert "is still running" in start().end().output
    drill.end(signal.SIGKILL)
    finished = finished_trials(drill)

    assert "it has the seed 1" in refusal("--seed", 2)
    (project / "order.py").write_text("print('repaired')")
    assert "there have been changes to order.py" in refusal()
    assert finished_trials(drill) == finished


def test_a_target_that_now_ends_otherwise_is_not_continued(start, project):
    scenario = faulty_order(project) / "scenario.yaml"
    keys = json.loads(scenario.read_text())
    keys["target"]["pass_env"] = ["RATE_TOKEN"]
    scenario.write_text(json.dumps(keys))
    with (project / "order.py").open("a") as program:
        program.write("print(json.dumps({'rate': len(os.environ['RATE_TOKEN'])}))\n")
    drill = start(env={"RATE_TOKEN": "the old rate"})
    drill.wait_for(lambda: drill.histories("trial-*"))
    drill.end(signal.SIGKILL)

    done = start("--continue", env={"RATE_TOKEN": "another rate, longer"}).end()
    assert (done.status, "no longer ends as it did then" in done.output) == (2, True)
