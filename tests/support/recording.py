"""Runs single trials of a project, in this process."""

import asyncio

from drilling import Drill

from drillkit.drill.drill import run_drill
from drillkit.options import Options
from drillkit.records.history import Trial
from drillkit.records.points import Point
from drillkit.scenario.load import load_project
from drillkit.workers.pool_setup import open_local_pool


def record(folder, *kills, runtime="process", file="scenario.yaml", cold=False):
    """A history for each tuple of points. The first is cold, and the others are warm."""

    async def run():
        options = Options(out=folder.parent / "out", runtime=runtime, jobs=1, seed=1)
        async with open_local_pool(load_project(folder / file), options, b"key") as pool:
            trials = (Trial(name="t", kills=x, hash_seeds=(1,) * (len(x) + 1)) for x in kills)
            return [await pool.run(trial, 60, cold) for trial in trials]

    return asyncio.run(run())


def judged(scenario, kills, out, runtime="process", **options):
    """What `drillkit replay` would find, at a third of its cost: lives are forked."""
    only = tuple(map(Point.parse, kills))
    chosen = Options(out=out, runtime=runtime, jobs=1, seed=1, only=only, **options)
    results = run_drill(load_project(scenario), chosen)
    print(results.reason, *results.findings, *results.doubts, sep="\n")
    return Drill(results.verdict.exit_status, None, out)


def marked(folder, source):
    """The comment at the end of each line of a stack, which says what that line is."""
    lines = ((folder / x.file).read_text().splitlines()[x.line - 1] for x in source)
    return [line.partition("  # ")[2] for line in lines]
