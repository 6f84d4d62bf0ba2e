"""`make bench-memory`: the peak memory of drillkit's own process over 10,000 real trials."""

import itertools
import resource
import sys
import tempfile
from pathlib import Path
from unittest import mock

from drillkit.cli.common import drill_and_report
from drillkit.plan import trials as plan
from drillkit.scenario.load import load_project


def peak_megabytes(trials):
    project = load_project(Path(__file__).with_name("long-chain"))
    project = project.with_target(env=project.scenario.target.env | {"NODES": "2"})

    # A chain with this many points would take hours, so a short one's are tried over and over.
    def every_point_in_turn(candidates, *_):
        return list(itertools.islice(itertools.cycle(candidates), trials))

    with (
        tempfile.TemporaryDirectory() as out,
        mock.patch.object(plan, "choose", every_point_in_turn),
    ):
        results = drill_and_report(project, Path(out), runtime="docker", jobs=2)
    assert results.count("pass") == trials
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    for trials in map(int, sys.argv[1:] or (1000, 10_000)):
        print(f"Peak at {trials:,} trials: {peak_megabytes(trials):.0f} MB\n")
