"""How trials are shared out among slots."""

import asyncio
import contextlib

import pytest

from drillkit.common.errors import SetupError
from drillkit.options import Options
from drillkit.records.history import Trial
from drillkit.runtimes.container import DockerRuntime
from drillkit.scenario.load import project_for_command
from drillkit.workers.dispatch import Dispatcher
from drillkit.workers.pool_setup import open_local_pool


@pytest.mark.parametrize(("trial_seconds", "slots"), [(0.1, "abaa"), (60, "abab")])
def test_a_slot_takes_a_new_seed_only_when_waiting_would_cost_more(trial_seconds, slots):
    dispatcher = Dispatcher("ab")
    dispatcher.parent_seconds, dispatcher.trial_seconds = 2, trial_seconds
    with contextlib.ExitStack() as running:
        taken = [running.enter_context(dispatcher.slot_for(seed)) for seed in (1, 2, 1, 1)]
    assert "".join(taken) == slots


def test_a_pool_makes_do_with_the_networks_that_it_can_get(engine, monkeypatch, tmp_path):
    sandbox, opened = DockerRuntime.sandbox, []

    def only_one(runtime, folder):
        opened.append(folder)
        if len(opened) > 1:
            raise SetupError("no address pool is free")
        return sandbox(runtime, folder)

    async def main():
        options = Options(out=tmp_path / "out", runtime="docker", jobs=3)
        async with open_local_pool(project_for_command(["true"], tmp_path), options, b"") as pool:
            history = await pool.run(Trial(name="run", hash_seeds=[1]), 60, cold=True)
            return pool.reason, history.last.exit_status

    monkeypatch.setattr(DockerRuntime, "sandbox", only_one)
    assert asyncio.run(main()) == ("as asked, with networks for only 1 of 3 jobs", 0)
