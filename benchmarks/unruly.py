"""Drills of targets with bad habits, at full size, with caps on drillkit's memory and time.

Arguments choose among the cases: `python benchmarks/unruly.py docker prints`.
`costs_of_large_data` measures two of them for any release of drillkit.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

TARGET = Path(__file__).with_name("unruly-target")
MEMORY_BYTES, CPU_SECONDS = 4 * 10**9, 400
MB, GB = 10**6, 10**9
WARM, COLD, DOCKER, DOCKER_COLD = MANNERS = ("process", "process --cold", "docker", "docker --cold")
ONE_KILL = "run --kills 1 --seed 1 --jobs 1"

# The caps also bind the target in the process runtime, but the figures are drillkit's alone.
MEASURED = """
import atexit, resource, runpy
@atexit.register
def report():
    own = resource.getrusage(resource.RUSAGE_SELF)
    print(own.ru_utime + own.ru_stime, own.ru_maxrss // 1000)
runpy.run_module("drillkit", run_name="__main__")
"""


class Case(NamedTuple):
    habit: str
    size: int
    status: int
    manners: tuple[str, ...] = (WARM,)
    when: str = "always"


class Cost(NamedTuple):
    """Of drillkit's own process."""

    cpu_seconds: float
    megabytes: int


class Wrong(Exception):
    pass


LARGE_DATA = {
    "5 MB of JSON": Case("posts_json", 5 * MB, 0),
    "5,000 requests": Case("makes_requests", 5000, 0),
}
CASES = [
    Case("prints", 2 * GB, 0, (WARM, COLD)),
    Case("prints", 200 * MB, 0, (DOCKER, DOCKER_COLD)),
    Case("prints_errors_last", 100 * MB, 0),
    Case("prints_long_json", 20 * MB, 2),
    Case("reads_input", 0, 0, MANNERS),
    Case("leaves_daemons", 200, 0, MANNERS),
    Case("posts_binary", 100 * MB, 0, MANNERS),
    Case("posts_json", 100 * MB, 0),
    *LARGE_DATA.values(),
    Case("posts_through_the_proxy", 100 * MB, 0),
    Case("posts_a_form", 100 * MB, 0),
    Case("posts_binary", 300 * MB, 2),
    Case("mails", 45 * MB, 0),
    Case("mails", 100 * MB, 2),
    Case("writes", 1 * GB, 0),
    Case("writes", 100 * GB, 2),
    Case("takes_steps", 10_000, 0),
    Case("takes_steps", 0, 2, (WARM, DOCKER)),
    Case("makes_requests", 0, 2),
    Case("posts_text_for_ever", 1 * MB, 2),
    Case("takes_steps", 0, 1, when="resume"),
    Case("spins", 0, 1, (WARM, DOCKER), when="resume"),
]


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def drill(case, manner, python=sys.executable, kill=ONE_KILL):
    """The baselines, and one kill, by the drillkit that is installed for `python`."""
    env = os.environ | {"HABIT": case.habit, "SIZE": str(case.size), "WHEN": case.when}
    env["PATH"] = f"{Path(python).parent}{os.pathsep}{env['PATH']}"
    with tempfile.TemporaryDirectory() as out:
        command = [*kill.split(), TARGET.resolve(), "--out", out, "--runtime"]
        done = subprocess.run(
            [python, "-P", "-c", MEASURED, *command, *manner.split()],
            env=env,
            preexec_fn=cap,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode != case.status:
            raise Wrong(f"exit {done.returncode}:\n{done.stdout[-2000:]}")
        for file in Path(out).glob("histories/*") if case.status == 0 else ():
            if json.loads(file.read_bytes())["lives"][-1]["result"] != {"done": True}:
                raise Wrong(f"the last line of {file.stem} was not read")
    seconds, megabytes = done.stdout.splitlines()[-1].split()
    return Cost(float(seconds), int(megabytes))


def costs_of_large_data(drillkit):
    """By the name of each case. `drillkit` is the executable in a virtual environment."""
    python = Path(drillkit).absolute().with_name("python")
    # Releases draw other points from one seed, and the point decides how much is run twice.
    kill = "replay --kill exit:run --seed 1"
    return {name: drill(case, WARM, python, kill) for name, case in LARGE_DATA.items()}


def outcome_of(case, manner):
    started = time.monotonic()
    try:
        cost = drill(case, manner)
    except Wrong as wrong:
        return f"WRONG after {time.monotonic() - started:.0f} s, {wrong}"
    own = f"{cost.cpu_seconds:.1f} s of CPU, {cost.megabytes} MB"
    return f"exit {case.status}, {time.monotonic() - started:.0f} s, {own}"


if __name__ == "__main__":
    wrong = 0
    for case in CASES:
        for manner in case.manners:
            title = f"{case.habit} {case.size:,} {case.when}, {manner}:"
            if all(word in title for word in sys.argv[1:]):
                print(title, outcome := outcome_of(case, manner), flush=True)
                wrong += outcome.startswith("WRONG")
    sys.exit(wrong)
