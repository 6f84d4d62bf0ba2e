"""`make bench`: the cost of a drill and of its parts, beside an earlier release."""

import asyncio
import atexit
import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import NamedTuple

import watch
from by_hand import LONG_CHAIN, Api, seconds_of_a_cold_run, seconds_per_trial
from released import RELEASE, install
from unruly import costs_of_large_data

from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.compare.damage import judge
from drillkit.options import Options
from drillkit.records.attempts import Attempt
from drillkit.records.history import History, Life, Trial
from drillkit.scenario.load import load_project
from drillkit.workers.pool_setup import open_local_pool

DRILLKIT = Path(sys.executable).with_name("drillkit")
SLOW_TRIALS, ROUNDS = 20, 3
DOCKER = ("--runtime", "docker")


def timed(action, *args, **options):
    started = time.perf_counter()
    action(*args, **options)
    return time.perf_counter() - started


class Drill(NamedTuple):
    seconds_a_point: float
    """The whole command's wall time, divided by the points that it covered."""
    first_kill: float
    """The seconds from the command's start."""
    summary: str


def drill(*options, python=sys.executable, scenario=LONG_CHAIN):
    with tempfile.TemporaryDirectory() as out:
        command = [python, "-m", "drillkit", "run", scenario, "--jobs", "2", "--out", out, *options]
        started = time.time()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=out)
        seconds = time.time() - started
        results = json.loads(Path(out, "results.json").read_bytes())
        histories = (json.loads(x.read_bytes()) for x in Path(out).glob("histories/trial-*"))
        first_kill = min(each["lives"][0]["ended"] for each in histories) - started
    trials = len(results["trials"])
    covered = results.get("points_covered", trials)
    summary = f"{trials} trials cover {covered} of {results['points']} points in {seconds:.1f} s"
    return Drill(seconds / covered, first_kill, summary)


def trials():
    """The ways take turns, since a shared machine's speed drifts from minute to minute."""
    ways = {
        RELEASE: lambda: drill(*DOCKER, "--all", python=released_python()),
        "docker": lambda: drill(*DOCKER),
        "docker, --all": lambda: drill(*DOCKER, "--all"),
        "process": lambda: drill("--runtime", "process"),
    }
    loops, cold_runs, rows = [], [], {name: [] for name in ways}
    for _ in range(ROUNDS):
        loops.append(seconds_per_trial(SLOW_TRIALS))
        cold_runs.append(seconds_of_a_cold_run())
        for name, measure in ways.items():
            rows[name].append(measure())
    rows["docker, --cold"] = [drill(*DOCKER, "--cold", "--kills", str(SLOW_TRIALS))]
    loop, cold_run = statistics.median(loops), statistics.median(cold_runs)
    print(f"{'by hand':<18}{loop:6.3f} s a point; one cold run takes {cold_run:.2f} s")
    for name, drills in rows.items():
        seconds, _, summary = statistics.median_low(drills)
        first_kill = statistics.median(each.first_kill for each in drills)
        print(
            f"{name:<18}{seconds:6.3f} s a point {loop / seconds:5.1f} x; {summary}; "
            f"the first kill after {first_kill:.2f} s, or {first_kill / cold_run:.1f} cold runs"
        )


def two_hundred_nodes():
    scenario = LONG_CHAIN / "longer.yaml"
    before = drill(*DOCKER, scenario=scenario, python=released_python())
    for name, each in ((RELEASE, before), ("now", drill(*DOCKER, scenario=scenario))):
        times = before.seconds_a_point / each.seconds_a_point
        title = f"200 nodes, {name}"
        print(f"{title:<18}{each.seconds_a_point:6.3f} s a point {times:5.1f} x; {each.summary}")


def large_data():
    before, now = map(costs_of_large_data, (released_python(), sys.executable))
    for name, cost in now.items():
        old = before[name]
        part = cost.cpu_seconds / old.cpu_seconds
        print(
            f"{name:<18}{cost.cpu_seconds:6.1f} s of CPU and {cost.megabytes} MB; {RELEASE} takes "
            f"{old.cpu_seconds:.1f} s and {old.megabytes} MB: {part:.2f} of it"
        )


@functools.cache
def released_python():
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp())
    return install(Path(folder))


def bare_run():
    api = Api("127.0.0.1")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(LONG_CHAIN, folder, dirs_exist_ok=True)
        env = {"API_URL": api.url, "PYTHONDONTWRITEBYTECODE": "1"}
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "paced.py"], cwd=folder, env=env, capture_output=True, check=True
        )
        seconds = time.perf_counter() - started
    api.close()
    return float(done.stderr), seconds


async def overhead():
    project = load_project(LONG_CHAIN).with_target(command=(sys.executable, "paced.py"))
    # With both on one disk, a faster checkpointer cannot make up for the probe.
    os.environ["TMPDIR"] = tempfile.gettempdir()
    bare, probed = [], []
    async with open_local_pool(
        project, Options(out=Path("reports"), runtime="process", jobs=1), b"key"
    ) as pool:
        for _ in range(15):
            bare.append(bare_run())
            life = (await pool.run(Trial(name="paced", hash_seeds=(1,)), 60, cold=True)).last
            probed.append((float(life.stderr), life.seconds))
    for column, name in enumerate(("the graph", "the process")):
        before = statistics.median(run[column] for run in bare)
        ratio = statistics.median(y[column] / x[column] for x, y in zip(bare, probed, strict=True))
        print(f"{name:<18}{before:6.3f} s bare, {ratio - 1:+.1%} in a drill")


def help_time():
    times = [
        timed(subprocess.run, [DRILLKIT, "--help"], stdout=subprocess.DEVNULL) for _ in range(21)
    ]
    print(f"{'--help':<18}{statistics.median(times):6.3f} s")


def chain(length, killed=False, doubled=False):
    """Effects that all look alike, so that only their links tell them apart."""
    ids = [uuid.uuid4().hex for _ in range(length + 1)]
    attempts = [
        Attempt(
            service="api",
            method="POST",
            path="/steps",
            content={"after": ids[n]},
            created=ids[n + 1],
        )
        for n in range(length)
    ]
    attempts += [attempts[-1].model_copy(update={"created": uuid.uuid4().hex, "life": 1})] * doubled
    dead = Life(started=0, ended=1, ending="killed")
    last = Life(started=1, ended=2, ending="exited", exit_status=0, states={"t": {"done": ids}})
    trial = Trial(name="chain", kills=["start:run"] * killed, hash_seeds=(1, 2))
    return History(trial=trial, lives=[*[dead] * killed, last], attempts=attempts)


def judging():
    scenario = load_project(LONG_CHAIN).scenario
    for doubled, verdict in ((False, "pass"), (True, "fail")):
        times = []
        for length in (1000, 10_000):
            expectation = Expectation([chain(length), chain(length)], scenario)
            trial = chain(length, killed=True, doubled=doubled)
            assert judge(trial, expectation).result.verdict == verdict
            times.append(min(timed(judge, trial, expectation) for _ in range(3)))
        short, long = times
        print(
            f"{'judging a ' + verdict:<18}{short:6.3f} s for 1,000 effects, "
            f"{long:.3f} s for 10,000: {long / short:.1f} x"
        )


PARTS = {
    "trials": trials,
    "200-nodes": two_hundred_nodes,
    "watch": watch.show,
    "large-data": large_data,
    "overhead": lambda: asyncio.run(overhead()),
    "help": help_time,
    "judging": judging,
}

if __name__ == "__main__":
    # The scenarios say `python`, which is to be this one.
    os.environ["PATH"] = f"{DRILLKIT.parent}{os.pathsep}{os.environ['PATH']}"
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
