import asyncio
import contextlib

import pytest

from drillkit.engine.dispatch import Dispatcher
from drillkit.engine.lab_setup import open_lab
from drillkit.engine.options import Options
from drillkit.records.errors import SetupError
from drillkit.records.history import Trial
from drillkit.runtimes.container import DockerRuntime
from drillkit.scenario.load import project_for_command


@pytest.mark.parametrize(("trial_seconds", "benches"), [(0.1, "abaa"), (60, "abab")])
def test_a_bench_takes_a_new_seed_only_when_waiting_would_cost_more(trial_seconds, benches):
    dispatcher = Dispatcher("ab")
    dispatcher.parent_seconds, dispatcher.trial_seconds = 2, trial_seconds
    with contextlib.ExitStack() as running:
        taken = [running.enter_context(dispatcher.bench_for(seed)) for seed in (1, 2, 1, 1)]
    assert "".join(taken) == benches


def test_a_lab_makes_do_with_the_networks_that_it_can_get(engine, monkeypatch, tmp_path):
    room, opened = DockerRuntime.room, []

    def only_one_room(runtime, folder):
        opened.append(folder)
        if len(opened) > 1:
            raise SetupError("no address pool is free")
        return room(runtime, folder)

    async def main():
        options = Options(out=tmp_path / "out", runtime="docker", jobs=3)
        async with open_lab(project_for_command(["true"], tmp_path), options, b"") as lab:
            history = await lab.run(Trial(name="run", hash_seeds=[1]), 60, cold=True)
            return lab.reason, history.last.exit_status

    monkeypatch.setattr(DockerRuntime, "room", only_one_room)
    assert asyncio.run(main()) == ("as asked, with networks for only 1 of 3 jobs", 0)
