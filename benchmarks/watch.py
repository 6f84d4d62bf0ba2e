"""From a saved fix to its verdict under --watch, against a fresh drill of the same code."""

import json
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

DRILLKIT = Path(sys.executable).with_name("drillkit")
REFUNDS = Path(__file__).parent.parent / "scenarios" / "refunds"


class Times(NamedTuple):
    """Medians, in seconds."""

    watched: float
    fresh: float
    """The whole command."""


def measure(rounds=5, runtime="docker"):
    """The two take turns. Each fix follows a drill of the faulty pipeline, which has failed."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, times = Path(shutil.copytree(REFUNDS, Path(scratch, "refunds"))), []
        command = [DRILLKIT, "run", folder / "faulty.yaml", "--runtime", runtime, "--seed", "1"]
        outs = Path(scratch, "watched"), Path(scratch, "fresh")
        watch = subprocess.Popen(
            [*command, "--out", outs[0], "--watch"], stdout=subprocess.PIPE, text=True
        )

        def saved(name):
            """The seconds until the closing screen of the next drill has been printed."""
            started = time.perf_counter()
            if name:
                shutil.copyfile(REFUNDS / name, folder / "faulty.py")
            next(line for line in watch.stdout if line.startswith("Watching"))
            return time.perf_counter() - started

        try:
            for number in range(rounds):
                saved("faulty.py" if number else None)
                assert _covered(outs[0])[0] == "fail"
                watched = saved("repaired.py")
                started = time.perf_counter()
                subprocess.run([*command, "--out", outs[1]], check=True, stdout=subprocess.DEVNULL)
                times.append((watched, time.perf_counter() - started))
                assert _covered(outs[0]) == _covered(outs[1])
        finally:
            watch.send_signal(signal.SIGINT)
            watch.communicate()
    return Times(*map(statistics.median, zip(*times, strict=True)))


def _covered(out):
    results = json.loads((out / "results.json").read_text())
    return results["verdict"], results["points"], results["points_covered"]


def show(rounds=5, runtime="docker"):
    watched, fresh = measure(rounds, runtime)
    print(
        f"{runtime}: {watched:.2f} s from a saved fix to its verdict, and {fresh:.2f} s for a "
        f"fresh drill: {watched / fresh:.2f} of it"
    )


if __name__ == "__main__":
    show(*map(int, sys.argv[1:2]), *sys.argv[2:3])
