"""Faults of the world, which the process lives through. If it fails of one, it is restarted."""

import asyncio

from drillkit.plan.faults import is_a_commit
from drillkit.records.history import Ending
from drillkit.records.points import Point
from drillkit.trial.aim import Aim
from drillkit.trial.trial_run import TrialRun


async def lost_reply(run: TrialRun, point: Point) -> None:
    async with run.life(Aim(point, lives_on=True)) as life:
        if not await life.wait():
            return
        life.was_struck = True
        life.hold.release(loses_reply=True)
        await life.wait()
    await _restart_if_failed(run)


async def postgres_restart(run: TrialRun, point: Point) -> None:
    services = run.scenario.services.items()
    servers = [run.backends[name] for name, spec in services if spec.kind == "postgres"]
    async with run.life(Aim(point, lives_on=True)) as life:
        if not await life.wait():
            return
        life.was_struck = True
        await asyncio.gather(*(server.kill() for server in servers))
        life.hold.release(loses_reply=is_a_commit(point))
        await asyncio.gather(*(server.restart() for server in servers))
        await life.wait()
    await _restart_if_failed(run)


async def _restart_if_failed(run: TrialRun) -> None:
    (life,) = run.lives
    if life.ending is Ending.EXITED and life.has_failed:
        await run.resume()
