"""A kill at a random moment inside a task. It is a plain kill, with the advice of its cause."""

import asyncio
from typing import Annotated

from pydantic import Field

from drillkit.faults import (
    Aim,
    Ending,
    Fault,
    Manner,
    Point,
    Section,
    TrialRun,
)


class Random(Section):
    kills: Annotated[int, Field(gt=0, le=10_000)] = 20


async def strike(run: TrialRun, point: Point, settings: Random) -> None:
    async with run.life(Aim(point.anchor, lives_on=True)) as life:
        if not point.is_outside and not await life.wait():
            return
        life.hold.release()
        await asyncio.sleep(run.trial.kill_after)
        await life.end(is_a_kill=not life.is_done)
    if run.lives[0].ending is Ending.KILLED:
        await run.resume()


FAULT = Fault(
    settings=Random,
    strikes_at=lambda point: point.is_timed,
    most_trials=lambda settings: settings.kills,
    strike=strike,
    manner=Manner(
        summary="killed at a random moment",
        story="killed {}",
        lives=("Killed life", "Resumed life"),
    ),
)
