"""`make bench`: the cost of a trial, of the probe, of --help, and of judging."""

import asyncio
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

from by_hand import LONG_CHAIN, Api, seconds_per_trial

from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.compare.damage import judge
from drillkit.options import Options
from drillkit.records.attempts import Attempt
from drillkit.records.history import History, Life, Trial
from drillkit.scenario.load import load_project
from drillkit.workers.pool_setup import open_local_pool

DRILLKIT = Path(sys.executable).with_name("drillkit")
SLOW_TRIALS, ROUNDS = 20, 3


def timed(action, *args, **options):
    started = time.perf_counter()
    action(*args, **options)
    return time.perf_counter() - started


def drill(*options):
    """The whole command's wall time divided by its trials."""
    with tempfile.TemporaryDirectory() as out:
        command = [DRILLKIT, "run", LONG_CHAIN, "--jobs", "2", "--out", out, *options]
        seconds = timed(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
        return seconds / len(json.loads(Path(out, "results.json").read_text())["trials"])


def trials():
    """The ways take turns, since a shared machine's speed drifts from minute to minute."""
    ways = {
        "by hand": lambda: seconds_per_trial(SLOW_TRIALS),
        "docker, default": lambda: drill("--runtime", "docker", "--all"),
        "process, default": lambda: drill("--runtime", "process", "--all"),
    }
    rounds = [{name: measure() for name, measure in ways.items()} for _ in range(ROUNDS)]
    rows = {name: [each[name] for each in rounds] for name in ways}
    rows["docker, --cold"] = [drill("--runtime", "docker", "--cold", "--kills", str(SLOW_TRIALS))]
    by_hand = statistics.median(rows["by hand"])
    for name, times in rows.items():
        seconds = statistics.median(times)
        print(
            f"{name:<18}{seconds:6.3f} s a trial {by_hand / seconds:6.1f} x"
            f"   ({min(times):.3f} to {max(times):.3f})"
        )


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
    "overhead": lambda: asyncio.run(overhead()),
    "help": help_time,
    "judging": judging,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
