"""A request is applied late: its caller has timed out by then, and may have sent it again."""

from drillkit.faults import (
    Advice,
    Duration,
    Fault,
    LateWrite,
    LifeMonitor,
    Manner,
    Point,
    PointKind,
    Section,
    Trait,
    TrialRun,
    is_at,
)
from drillkit.runtimes.deadline import pause

_TICK_SECONDS = 0.01


class LateCommit(Section):
    wait: Duration = 2


async def strike(run: TrialRun, point: Point, settings: LateCommit) -> None:
    late = LateWrite()
    try:
        async with run.held_at(point, times_out=True) as life:
            if not life:
                return
            (passing := life.hold.passing).late = late
            if Trait.CAN_BE_LATE not in passing.traits:
                passing.late, run.untested_because = None, "The request cannot be applied late"
            life.hold.release()
            if passing.late:
                await _time_out(run, life, passing.port, settings.wait)
            await life.wait()
        await run.restart_if_failed()
    finally:
        await late.land()  # It has not, if nothing sent it again.


async def _time_out(run: TrialRun, life: LifeMonitor, port: int, seconds: float) -> None:
    """A caller that does not give up is cut off, as by a gateway that has."""
    site = run.slot.stand_ins.site
    with life.hold.timing_out(port):
        while (connection := site.connection_from(port)) and seconds > 0:
            await pause(_TICK_SECONDS)
            seconds -= _TICK_SECONDS
        if connection:
            connection.abort()


FAULT = Fault(
    settings=LateCommit,
    strikes_at=lambda point: is_at(point, PointKind.RECEIVED),
    needs_trait=Trait.CAN_BE_LATE,
    needs_in_words="a write to an http, smtp, s3, sqs, mcp or chroma service",
    strike=strike,
    manner=Manner(
        summary="a request times out, and is applied after its caller has tried again",
        story="timed out {} yet",
        lives=("Life that timed out", "Restarted life"),
        spares_jobs=True,
        advice=Advice(
            "The request timed out while it was still on its way. The program took it for lost, "
            "and then it was applied. Looking first does not help: there was nothing to find yet.",
            "Take a timeout for an unknown outcome, and let the service tell a repeat: "
            "{make_safe}. Then retry until there is an answer.",
        ),
    ),
)
