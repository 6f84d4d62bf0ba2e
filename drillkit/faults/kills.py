"""Faults that end a life, after which another resumes."""

import asyncio

from drillkit.records.history import Ending
from drillkit.records.points import OUTSIDE, Point
from drillkit.trial.aim import Aim
from drillkit.trial.trial_run import TrialRun

_HANDLER_SECONDS = 0.1


async def sigterm(run: TrialRun, point: Point) -> None:
    grace = run.scenario.faults.sigterm.grace
    async with run.life(Aim(point, lives_on=True)) as life:
        if not await life.wait():
            return
        life.was_struck = True
        await life.process.terminate()
        # Its handler is to run at the point, and not after it.
        await life.wait_for_exit(held := min(grace, _HANDLER_SECONDS))
        life.hold.release()
        await life.wait_for_exit(grace - held)
        await life.end(is_a_kill=True)
    await run.resume()


async def at_a_moment(run: TrialRun, point: Point) -> None:
    async with run.life(Aim(point.anchor, lives_on=True)) as life:
        if point.task != OUTSIDE and not await life.wait():
            return
        life.hold.release()
        await asyncio.sleep(run.trial.kill_after)
        await life.end(is_a_kill=not life.is_done)
    if run.lives[0].ending is Ending.KILLED:
        await run.resume()


async def new_host(run: TrialRun, point: Point) -> None:
    listed = run.scenario.faults.new_host.survives
    if listed is None:
        listed = run.scenario.target.survives or ()
    if await run.kill_at(point, listed):
        await run.live()
