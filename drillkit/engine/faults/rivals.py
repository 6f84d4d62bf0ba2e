"""Faults in which two lives have the job at once.

Either may rightly back off, fail or wait for the other. So when both are over, one more life is
started, and it is that one whose ending and output are compared.
"""

import asyncio
import contextlib

from drillkit.engine.aim import Aim
from drillkit.engine.endings import Watch
from drillkit.engine.stage import Stage
from drillkit.records.points import Point

_AT_EVERY_STEP = Aim(None, lives_on=True)
_SHARE_OF_THE_LIMIT = 0.2  # By default, a whole baseline and two seconds.


async def zombie(stage: Stage, point: Point) -> None:
    async with stage.life(Aim(point, lives_on=True)) as first:
        if not await first.wait():
            return
        first.was_struck = True
        await first.process.freeze()
        async with stage.life() as second:
            await second.wait(stage.scenario.faults.zombie.freeze)
            stage.give_turn(first)
            await first.process.thaw()
            await _run_out(first, second)
    await stage.resume()


async def twins(stage: Stage, point: Point) -> None:
    if not await stage.kill_at(point):
        return
    patience = stage.limit_seconds * _SHARE_OF_THE_LIMIT
    async with stage.life(_AT_EVERY_STEP) as first:
        await first.wait()
        async with stage.life(_AT_EVERY_STEP) as second:
            await second.wait(patience)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(2 * stage.limit_seconds):
                    await _in_lockstep(stage, (first, second), patience)
            await _run_out(first, second)
    await stage.resume()


async def _in_lockstep(stage: Stage, lives: tuple[Watch, Watch], patience: float) -> None:
    """Neither gets a step ahead, until one ends or seems to wait for the other."""
    while all(life.hold.is_held for life in lives):
        for life in lives:
            stage.give_turn(life)
            life.hold.release(for_good=False)
            await life.wait(patience)


async def _run_out(*lives: Watch) -> None:
    for life in lives:
        life.hold.release()
    await asyncio.gather(*(life.wait() for life in lives))
    for life in lives:
        await life.end()
