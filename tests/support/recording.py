"""Runs single trials of a project, in this process."""

import asyncio

from drilling import Drill

from drillkit.drill.drill import run_drill
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.compare.damage import judge
from drillkit.judge.explain.advice import counsel
from drillkit.judge.explain.circumstances import Circumstances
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


class Struck:
    """Trials of one project, judged without the controls of a drill."""

    def __init__(self, folder, *points, file="scenario.yaml", is_warm=True, **options):
        kills = [(point,) for point in points]
        histories = record(folder, (), (), (), *kills, file=file, **options)
        self.baseline, self.trials = histories[0], histories[3:]
        self.scenario = load_project(folder / file).scenario
        self.expectation = Expectation(histories[:3], self.scenario)
        judgements = [judge(each, self.expectation) for each in self.trials]
        self.damage = [each.damage for each in judgements]
        print(*(life.stderr for each in histories for life in each.lives), *self.damage, sep="\n")
        assert not any(each.last.has_failed for each in histories[:3])
        assert not self.expectation.doubts and not any(each.doubts for each in judgements)
        assert all(each.kills_landed and each.warm == is_warm for each in self.trials)
        self.found = [sorted({(x.kind, x.cause) for x in each}) for each in self.damage]

    def advice(self, number=0):
        case = Circumstances(self.trials[number], self.expectation)
        return " ".join(counsel(self.damage[number][0], case))
