"""Trials on a real Dask cluster, on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client
from drilling import CASES, ENV, drillkit, eventually, until, with_one_hash_seed, write_project
from systems import write_system


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and two workers that each have folders of their own."""
    with contextlib.ExitStack() as stack:

        def start(name, *args):
            home = tmp_path / name
            home.mkdir()
            command = [sys.executable, "-m", "dask", *args, "--host", "127.0.0.1", "--no-dashboard"]
            process = subprocess.Popen(command, cwd=home, env=ENV | {"TMPDIR": str(home)})
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        start(
            "scheduler",
            "scheduler",
            "--port",
            "0",
            "--scheduler-file",
            file,
            "--dashboard-address",
            "127.0.0.1:0",
        )
        address = eventually(lambda: json.loads(file.read_text())["address"])()
        workers = [start(name, "worker", address, "--nthreads", "1", "--no-nanny") for name in "ab"]
        with Client(address) as client:
            client.wait_for_workers(2)
        yield address, workers


def test_a_drill_that_loses_a_worker_finds_what_a_local_one_does(cluster, project, tmp_path):
    address, workers = cluster
    case = with_one_hash_seed(CASES / "order-confirmation", project)
    options = [case, "--runtime", "process", "--seed", 3]
    out = tmp_path / "remote"

    with ThreadPoolExecutor() as pool:
        running = pool.submit(drillkit, "run", *options, "--scheduler", address, out=out)
        until(lambda: len(list(out.glob("histories/trial-*"))) >= 8)
        assert not (out / "results.json").exists()
        assert list(tmp_path.glob("a/drillkit-*")), "the worker has not taken part"
        os.kill(workers[0].pid, signal.SIGKILL)
    remote, local = running.result(), drillkit("run", *options, "--jobs", 1, out=tmp_path / "local")

    def gist(drill):
        findings = [
            (x["id"], x["nodes"], x["trials"], x["replay"]) for x in drill.results["findings"]
        ]
        trials = [(x["name"], x["kills"], x["verdict"]) for x in drill.results["trials"]]
        return drill.status, findings, trials

    assert remote.status == 1, remote.output
    assert gist(remote) == gist(local)
    assert remote.results["warm"]
    until(lambda: not list(tmp_path.glob("[ab]/drillkit-*")))


def test_a_system_is_drilled_on_the_cluster(cluster, project, drill):
    write_system(project, keyed=False)
    done = drill("--scheduler", cluster[0], "--kills", 2, "--no-audit")
    assert (done.status, done.found()) == (1, [("duplicate-effect", "no-key")])


def test_an_import_path_that_leads_back_into_the_folder_by_name(cluster, project, drill):
    target = {"command": "python job.py", "env": {"PYTHONPATH": f"../{project.name}/patches"}}
    program = "import click, json; print(json.dumps([hasattr(click, 'is_named')]))"
    write_project(project, job_py=program, scenario_yaml=json.dumps({"target": target}))
    write_project(project / "patches", click_py="is_named = True")
    done = drill("--scheduler", cluster[0], "--no-audit")
    assert done.history("baseline-1")["lives"][0]["result"] == [True]


def test_an_unreachable_scheduler_is_exit_2(tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        done = drillkit("run", CASES / "order-confirmation", "--scheduler", address, out=tmp_path)
    assert done.status == 2
    assert f"cannot reach a Dask scheduler at {address}" in done.output
    assert "Traceback" not in done.output


def test_libraries_that_would_stay_behind_are_refused(project, tmp_path):
    (tmp_path / "libraries").mkdir()
    scenario = "{target: {command: python a.py}, swap: {env: {PYTHONPATH: ../libraries}}}"
    write_project(project, scenario_yaml=scenario)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        done = drillkit("run", project, "--scheduler", address, out=tmp_path / "out")
    assert (done.status, "is not on the cluster" in done.output) == (2, True)
