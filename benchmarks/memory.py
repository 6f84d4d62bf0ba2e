"""`make bench-memory`: the peak memory of drillkit's own process, over many real trials."""

import itertools
import resource
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

from drillkit import api
from drillkit.cli.exits import errors_as_exit_status
from drillkit.drill.steps import on_each_path
from drillkit.scenario.load import load_project

# What drillkit keeps of a trial does not depend on the target, so take one that is quick.
TARGET = """
import os
from urllib.request import Request, urlopen
urlopen(Request(os.environ["API_URL"] + "/steps", b"{}", {"Idempotency-Key": "step"}))
"""


def peak_megabytes(trials):
    project = load_project(Path(__file__).with_name("long-chain"))
    project = project.with_target(command=(sys.executable, "-c", TARGET))

    # A target with this many points would take hours, so the same ones are tried over and over.
    def in_turn(candidates, *_):
        prompt = [each for each in candidates if not each.point.late]
        turns = enumerate(itertools.islice(itertools.cycle(prompt), trials), 1)
        return {replace(each, weight=turn): (0, 0) for turn, each in turns}

    choosing = mock.patch.object(on_each_path, "choose_with_urgency", in_turn)
    with tempfile.TemporaryDirectory() as out, choosing:
        results = api.run(project, out=out, runtime="docker", jobs=2)
    assert results.count("pass") == trials
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    with errors_as_exit_status():
        for trials in map(int, sys.argv[1:] or (1000, 10_000)):
            print(f"Peak at {trials:,} trials: {peak_megabytes(trials):.0f} MB\n")
