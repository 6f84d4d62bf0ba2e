import asyncio
import contextlib
import signal

import pytest

from drillkit.drill.opening import Venue
from drillkit.workers.ctrl_c import run_stopping_in_order, stopping_at_once


@pytest.fixture(autouse=True)
def usual_handler():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


async def fails_as_it_ends(is_interrupted):
    try:
        if is_interrupted:
            signal.raise_signal(signal.SIGINT)
            await asyncio.Event().wait()
    finally:
        raise FileExistsError("home")


def test_an_error_after_ctrl_c_does_not_take_its_place():
    with pytest.raises(KeyboardInterrupt):
        Venue().run(fails_as_it_ends(is_interrupted=True))


def test_an_error_with_no_ctrl_c_stays_an_error():
    with pytest.raises(FileExistsError):
        Venue().run(fails_as_it_ends(is_interrupted=False))


def test_two_signals_that_both_reach_the_first_handler_stop_the_drill_once():
    stops = []
    signal.signal(signal.SIGINT, lambda number, _: stops.append(number))

    async def signalled_twice():
        handler = signal.getsignal(signal.SIGINT)
        handler(signal.SIGINT, None)
        handler(signal.SIGINT, None)

    with pytest.raises(KeyboardInterrupt):
        run_stopping_in_order(asyncio.run, signalled_twice)
    assert stops == [signal.SIGINT]


def test_a_ctrl_c_that_the_work_swallows_still_stops_the_drill():
    with (
        pytest.raises(KeyboardInterrupt),
        stopping_at_once(),
        contextlib.suppress(KeyboardInterrupt),
    ):
        signal.raise_signal(signal.SIGINT)
