"""A request is applied, and its connection drops before the reply."""

from drillkit.faults import (
    TOOL,
    Advice,
    Fault,
    Manner,
    Point,
    PointKind,
    Section,
    TrialRun,
    is_at,
)


async def strike(run: TrialRun, point: Point, settings: Section) -> None:
    async with run.held_at(point) as life:
        if not life:
            return
        life.hold.release(loses_reply=True)
        await life.wait()
    await run.restart_if_failed()


FAULT = Fault(
    # The reply of a tool comes on no connection.
    strikes_at=lambda point: is_at(point, PointKind.APPLIED) and point.service != TOOL,
    strike=strike,
    manner=Manner(
        summary="a request is applied, its connection drops, and the process lives on",
        story="cut off {}",
        lives=("Life that lost a reply", "Restarted life"),
        advice=Advice(
            "The request was applied, but its connection dropped before the reply. The program "
            "took that to mean that it was not applied.",
            "Take a dropped connection for an unknown outcome. Retry {same_request}, or ask the "
            "service what became of the request. {on_failing}",
        ),
    ),
)
