"""Faults of the world, which the process lives through. If it fails of one, it is restarted."""

import asyncio

from drillkit.engine.aim import Aim
from drillkit.engine.stage import Stage
from drillkit.plan.faults import is_a_commit
from drillkit.records.history import Ending
from drillkit.records.points import Point


async def lost_reply(stage: Stage, point: Point) -> None:
    async with stage.life(Aim(point, lives_on=True)) as life:
        if not await life.wait():
            return
        life.was_struck = True
        life.hold.release(loses_reply=True)
        await life.wait()
    await _restart_if_failed(stage)


async def postgres_restart(stage: Stage, point: Point) -> None:
    services = stage.scenario.services.items()
    servers = [stage.backends[name] for name, spec in services if spec.kind == "postgres"]
    async with stage.life(Aim(point, lives_on=True)) as life:
        if not await life.wait():
            return
        life.was_struck = True
        await asyncio.gather(*(server.kill() for server in servers))
        life.hold.release(loses_reply=is_a_commit(point))
        await asyncio.gather(*(server.restart() for server in servers))
        await life.wait()
    await _restart_if_failed(stage)


async def _restart_if_failed(stage: Stage) -> None:
    (life,) = stage.lives
    if life.ending is Ending.EXITED and life.has_failed:
        await stage.resume()
