"""What the trials of one path hand on to those of the next, with hand-made histories."""

import asyncio
import math
from types import SimpleNamespace

import pytest
from histories import expect, history, post

from drillkit.drill.judging.trials import Planned, Trials
from drillkit.judge.compare.damage import judge
from drillkit.records.history import Trial


def charge(cents):
    return post("/charges", {"cents": cents})


class Pipeline:
    """Stands for the session and the comparator. `trial-1` charges another sum, also cold."""

    seeds = (1, 2, 3)
    options = SimpleNamespace(fail_fast=True, is_replay=False)

    def __init__(self, is_chance):
        self._is_chance, self._sum_is_known, self._runs = is_chance, False, {}
        self.folder = SimpleNamespace(load_history=self._runs.get)

    def listen(self, event):
        pass

    async def each(self, items, work):
        for item in items:
            await work(item)

    async def run(self, trial, cold=False):
        cents = 6 if trial.name in ("trial-1", "trial-1-again-1") else 5
        run = history([charge(cents)], killed=True)
        return self._runs.setdefault(trial.name, run.model_copy(update={"trial": trial}))

    async def judge(self, run, confirmed):
        cents = run.effects[0].content["cents"] if self._sum_is_known else 5
        return judge(run, expect(lambda _: {"attempts": [charge(cents)]}))

    async def add_controls(self, seeds, cold):
        self._sum_is_known |= self._is_chance and "trial-1-again-1" in self._runs

    async def add_paused_control(self, trial):
        pass


@pytest.mark.parametrize(
    ("is_chance", "verdicts"), [(True, [["pass", "pass"], ["pass"]]), (False, [["fail"], []])]
)
def test_fail_fast_stops_every_path_unless_controls_clear_the_failure(is_chance, verdicts):
    pipeline, trials, seen = Pipeline(is_chance), None, []
    for numbers in ((1, 2), (3,)):
        trials = Trials(pipeline, pipeline, math.inf, before=trials)
        own = [Trial(name=f"trial-{x}", kills=["before:node"], hash_seeds=(1, 2)) for x in numbers]
        asyncio.run(trials.run("Kills", map(Planned, own)))
        seen.append([each.result.verdict for each in trials.judgements])
    assert seen == verdicts
