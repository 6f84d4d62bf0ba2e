"""drillkit is interrupted or killed, and leaves nothing behind."""

import json
import os
import signal

import psutil
import pytest
from chains import chain, script
from drilling import drillkit, until, write_project
from mortal import faulty_order
from redis_fixtures import require_a_server

pytestmark = pytest.mark.skipif(not os.path.isdir("/proc"), reason="reads /proc")


def is_running(drill, engine):
    if engine:
        return any(each["State"] == "running" for each in drill.containers(engine))
    return any("order.py" in each for each in drill.processes().values())


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_leaves_a_partial_report_and_nothing_else(
    start, project, runtime, its_engine, name
):
    faulty_order(project, sticks="resuming")
    drill = start("--runtime", runtime)
    drill.wait_for(lambda: drill.histories("trial-*"))
    done = drill.end(signal.Signals[name])

    assert (done.status, done.results["verdict"]) == (3, "inconclusive")
    assert "interrupted" in done.codes()
    assert done.results["trials"] and done.results["left_out"]
    assert "The drill was interrupted after" in (done.out / "report.html").read_text()
    assert f"--continue --out {done.out}" in done.output
    assert drill.leftovers(its_engine) == []


@pytest.mark.quick
def test_a_signal_during_the_first_baseline(start, project):
    faulty_order(project, sticks="always")
    drill = start()
    drill.wait_for(lambda: is_running(drill, None))
    done = drill.end(signal.SIGINT)
    assert (done.status, done.codes(), done.results["trials"]) == (3, {"interrupted"}, [])
    assert "interrupted after 0 trials" in (done.out / "report.html").read_text()
    assert drill.leftovers() == []


def test_a_signal_stops_a_check_that_does_not_return(start, project, tmp_path):
    checks = f"""
        import time
        def slow(run):
            open({str(tmp_path / "checking")!r}, "w")
            time.sleep(600)
    """
    faulty_order(project, checks=["checks.py:slow"])
    write_project(project, checks_py=checks)
    drill = start()
    drill.wait_for((tmp_path / "checking").exists)
    done = drill.end(signal.SIGTERM)
    assert (done.status, done.codes(), drill.leftovers()) == (3, {"interrupted"}, [])


def test_more_signals_do_not_break_off_the_first(start, project, runtime, its_engine):
    faulty_order(project, sticks="resuming")
    drill = start("--runtime", runtime, "--jobs", 2)
    drill.wait_for(lambda: drill.histories("trial-*"))
    until(lambda: drill.process.send_signal(signal.SIGINT) or drill.process.poll() is not None)
    done = drill.end()
    assert done.status == 3
    assert "interrupted" in done.codes()
    assert (done.out / "report.html").exists()
    assert drill.leftovers(its_engine) == []


def test_half_a_swap_map_is_not_shown_and_the_whole_one_follows(start, project):
    nodes = {"note": 'return {"note": ask("Note")}', "file": 'post("/notes", state, "note")'}
    models = {"old": script({"Note": "short"}), "new": script({"Note": "long"})}
    chain(project, nodes, models=models, swap={"from": "old", "to": "new"})
    whole = start(home=project.parent / "whole").end()
    first_swap = next(each["name"] for each in whole.results["trials"] if each["swap"])

    drill = start()
    drill.wait_for(lambda: drill.histories(first_swap))
    done = drill.end(signal.SIGINT)
    assert (done.status, done.results["swap"]) == (3, None)
    assert not (done.out / "contract.json").exists()

    done = start("--continue").end()
    assert (done.status, done.found()) == (whole.status, whole.found())
    grades = [[x["grade"] for x in each.results["swap"]["boundaries"]] for each in (done, whole)]
    assert grades[0] == grades[1]


def test_the_watchdog_clears_up_after_a_sigkill(start, project, runtime, its_engine):
    faulty_order(project, sticks="always")
    drill = start("--runtime", runtime)
    drill.wait_for(lambda: is_running(drill, its_engine))
    drill.end(signal.SIGKILL)
    until(lambda: not drill.leftovers(its_engine))


def test_no_process_or_server_of_a_system_outlasts_a_sigkill(start, project, runtime, its_engine):
    require_a_server()
    waits = "import os, sys, time; os.fork(); open(sys.argv[1] + '.up', 'w'); time.sleep(600)"
    processes = {name: {"command": f"python waits.py {name}"} for name in ("one", "two")}
    target = {"processes": processes, "client": "python waits.py client", "quiet": 0.1}
    scenario = {"target": target, "services": {"cache": {"kind": "redis"}}}
    write_project(project, scenario_yaml=json.dumps(scenario), waits_py=waits)
    drill = start("--runtime", runtime)
    drill.wait_for(lambda: len(list(drill.scratch.rglob("*.up"))) == 3)
    family = psutil.Process(drill.process.pid).children(recursive=True)
    assert "redis-server" in [each.name() for each in family]

    drill.process.kill()
    until(lambda: not drill.leftovers(its_engine))
    assert psutil.wait_procs(family, timeout=60)[1] == []


@pytest.mark.parametrize("sweeper", ["clean", "run"])
def test_a_sweep_takes_what_is_dead_and_spares_what_lives(start, project, engine, sweeper):
    faulty_order(project, sticks="always")
    dead, live = (start("--runtime", "docker", "--out", project.parent / x) for x in "ab")
    for each in (dead, live):
        each.wait_for(lambda each=each: is_running(each, engine))
    (scratch_folder,) = dead.scratch.glob(f"drillkit-{dead.process.pid}_*")
    (of_the_living,) = set(live.scratch.iterdir()) - {scratch_folder}
    dead.kill_with_its_watchdog()
    assert scratch_folder.exists()

    if sweeper == "clean":
        done = drillkit("clean", env={"TMPDIR": str(dead.scratch)})
        assert (done.status, f"Removed folder {scratch_folder}" in done.output) == (0, True)
    else:
        faulty_order(project)
        assert start("--fail-fast").end().status == 1
    assert dead.in_the_engine(engine) == []
    assert list(live.scratch.iterdir()) == [of_the_living]
    assert is_running(live, engine)
    assert live.end(signal.SIGTERM).status == 3
    assert live.leftovers(engine) == []


def test_the_next_drill_drops_the_databases_of_a_killed_one(start, project, own_server):
    url, admin = own_server
    admin.execute("CREATE DATABASE drillkit_notes")

    def databases():
        return set(admin.execute("SELECT datname FROM pg_database"))

    before, db = databases(), {"kind": "postgres", "server_env": "SERVER"}
    faulty_order(project, sticks="always", services={"db": db})
    drill = start(env={"SERVER": url})
    drill.wait_for(lambda: is_running(drill, None))
    drill.end(signal.SIGKILL)
    assert databases() > before
    faulty_order(project, services={"db": db})
    assert start("--fail-fast", env={"SERVER": url}).end().status == 1
    assert databases() == before
