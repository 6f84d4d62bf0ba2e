"""A request is applied at once, and answered only after its sender may have given up."""

import asyncio

from drillkit.faults import (
    Advice,
    Duration,
    Fault,
    Manner,
    Point,
    PointKind,
    Section,
    TrialRun,
)


class SlowReply(Section):
    delay: Duration = 5


async def strike(run: TrialRun, point: Point, settings: SlowReply) -> None:
    async with run.held_at(point) as life:
        if not life:  # It ended, and never came to the point.
            return
        await asyncio.sleep(settings.delay)
        life.hold.release()
        await life.wait()
    await run.restart_if_failed()


FAULT = Fault(
    settings=SlowReply,
    strikes_at=lambda point: point.kind is PointKind.APPLIED,
    strike=strike,
    manner=Manner(
        summary="a request is applied, and its reply comes late",
        story="kept waiting {}",
        lives=("Life that waited", "Restarted life"),
        advice=Advice(
            "The reply was late, and the program took that to mean that nothing had happened.",
            "After a timeout, ask what became of the request before sending it again.",
        ),
    ),
)
