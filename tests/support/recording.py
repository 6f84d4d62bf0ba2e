"""Runs single trials of a project, with no baselines and no judge."""

import asyncio

from drillkit.options import Options
from drillkit.records.history import Trial
from drillkit.scenario.load import load_project
from drillkit.workers.pool_setup import open_local_pool


def record(folder, *kills, runtime="process", file="scenario.yaml"):
    """A history for each tuple of points. The first is cold, and the others are warm."""

    async def run():
        options = Options(out=folder.parent / "out", runtime=runtime, jobs=1, seed=1)
        async with open_local_pool(load_project(folder / file), options, b"key") as pool:
            trials = (Trial(name="t", kills=x, hash_seeds=(1,) * (len(x) + 1)) for x in kills)
            return [await pool.run(trial, 60, cold=False) for trial in trials]

    return asyncio.run(run())


def marked(folder, source):
    """The comment at the end of each line of a stack, which says what that line is."""
    lines = ((folder / x.file).read_text().splitlines()[x.line - 1] for x in source)
    return [line.partition("  # ")[2] for line in lines]
