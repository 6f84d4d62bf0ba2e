"""Faults that end a life, after which another resumes."""

import asyncio

from drillkit.engine.aim import Aim
from drillkit.engine.stage import Stage
from drillkit.records.history import Ending
from drillkit.records.points import OUTSIDE, Point

_HANDLER_SECONDS = 0.1


async def sigterm(stage: Stage, point: Point) -> None:
    grace = stage.scenario.faults.sigterm.grace
    async with stage.life(Aim(point, lives_on=True)) as life:
        if not await life.wait():
            return
        life.was_struck = True
        await life.process.terminate()
        # Its handler is to run at the point, and not after it.
        await life.wait_for_exit(held := min(grace, _HANDLER_SECONDS))
        life.hold.release()
        await life.wait_for_exit(grace - held)
        await life.end(is_a_kill=True)
    await stage.resume()


async def at_a_moment(stage: Stage, point: Point) -> None:
    async with stage.life(Aim(point.anchor, lives_on=True)) as life:
        if point.task != OUTSIDE and not await life.wait():
            return
        life.hold.release()
        await asyncio.sleep(stage.trial.kill_after)
        await life.end(is_a_kill=not life.is_done)
    if stage.lives[0].ending is Ending.KILLED:
        await stage.resume()


async def new_host(stage: Stage, point: Point) -> None:
    listed = stage.scenario.faults.new_host.survives
    if listed is None:
        listed = stage.scenario.target.survives or ()
    if await stage.kill_at(point, listed):
        await stage.live()
