"""Faults in which two lives have the job at once.

Either may rightly back off, fail or wait for the other. So when both are over, one more life is
started, and it is that one whose ending and output are compared.
"""

import asyncio
import contextlib

from drillkit.records.points import Point
from drillkit.trial.aim import Aim
from drillkit.trial.endings import LifeMonitor
from drillkit.trial.trial_run import TrialRun

_AT_EVERY_STEP = Aim(None, lives_on=True)
_SHARE_OF_THE_LIMIT = 0.2  # By default, a whole baseline and two seconds.


async def zombie(run: TrialRun, point: Point) -> None:
    async with run.life(Aim(point, lives_on=True)) as first:
        if not await first.wait():
            return
        first.was_struck = True
        await first.process.freeze()
        async with run.life() as second:
            await second.wait(run.scenario.faults.zombie.freeze)
            run.give_turn(first)
            await first.process.thaw()
            await _run_out(first, second)
    await run.resume()


async def twins(run: TrialRun, point: Point) -> None:
    if not await run.kill_at(point):
        return
    patience = run.limit_seconds * _SHARE_OF_THE_LIMIT
    async with run.life(_AT_EVERY_STEP) as first:
        await first.wait()
        async with run.life(_AT_EVERY_STEP) as second:
            await second.wait(patience)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(2 * run.limit_seconds):
                    await _in_lockstep(run, (first, second), patience)
            await _run_out(first, second)
    await run.resume()


async def _in_lockstep(
    run: TrialRun, lives: tuple[LifeMonitor, LifeMonitor], patience: float
) -> None:
    """Neither gets a step ahead, until one ends or seems to wait for the other."""
    while all(life.hold.is_held for life in lives):
        for life in lives:
            run.give_turn(life)
            life.hold.release(for_good=False)
            await life.wait(patience)


async def _run_out(*lives: LifeMonitor) -> None:
    for life in lives:
        life.hold.release()
    await asyncio.gather(*(life.wait() for life in lives))
    for life in lives:
        await life.end()
