"""After a kill, two lives resume the job at once."""

import asyncio
import contextlib

from drillkit.faults import (
    ONE_LIFE_WINS,
    Advice,
    Aim,
    Fault,
    LifeMonitor,
    Manner,
    Point,
    PointKind,
    Section,
    TrialRun,
    is_at,
)

_KINDS = (PointKind.START, PointKind.BEFORE, PointKind.RECEIVED, PointKind.WAITING)
_AT_EVERY_STEP = Aim(None, lives_on=True)
_SHARE_OF_THE_LIMIT = 0.2  # By default, a whole baseline and two seconds.


async def strike(run: TrialRun, point: Point, settings: Section) -> None:
    if not await run.kill_at(point):
        return
    step_seconds = run.limit_seconds * _SHARE_OF_THE_LIMIT
    async with run.life(_AT_EVERY_STEP) as first:
        if not await first.wait():  # It had no task and no write to wait at.
            run.untested_because = "No two lives had the job at once"
        async with run.life(_AT_EVERY_STEP) as second:
            await second.wait(step_seconds)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(2 * run.limit_seconds):
                    await _in_lockstep(run, (first, second), step_seconds)
            await run.run_out(first, second)
    await run.resume()


async def _in_lockstep(run: TrialRun, lives: tuple[LifeMonitor, ...], step_seconds: float) -> None:
    """Neither gets a step ahead, until one ends or seems to wait for the other."""
    while all(life.hold.is_held for life in lives):
        for life in lives:
            run.give_turn(life)
            life.hold.release(for_good=False)
            await life.wait(step_seconds)


FAULT = Fault(
    strikes_at=lambda point: is_at(point, *_KINDS),
    strike=strike,
    manner=Manner(
        summary="killed, and resumed by two lives at once",
        story="killed {}, and resumed twice at once",
        lives=("Killed life", "First twin", "Second twin, meanwhile", "Last life"),
        overlaps=True,
        advice=Advice(
            "Two lives read the same checkpoint, as when a job or an approval is delivered twice, "
            "and each went on as if it were alone.",
            f"{ONE_LIFE_WINS} Or take a lock on the job before reading its checkpoint.",
        ),
    ),
)
