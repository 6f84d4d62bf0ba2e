import contextlib

import pytest

from drillkit.engine.dispatch import Dispatcher


@pytest.mark.parametrize(("trial_seconds", "benches"), [(0.1, "abaa"), (60, "abab")])
def test_a_bench_takes_a_new_seed_only_when_waiting_would_cost_more(trial_seconds, benches):
    dispatcher = Dispatcher("ab")
    dispatcher.parent_seconds, dispatcher.trial_seconds = 2, trial_seconds
    with contextlib.ExitStack() as running:
        taken = [running.enter_context(dispatcher.bench_for(seed)) for seed in (1, 2, 1, 1)]
    assert "".join(taken) == benches
