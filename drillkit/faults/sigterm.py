"""A deploy or a scale-down: the process is asked to stop before it is killed."""

from drillkit.faults import (
    Advice,
    Duration,
    Fault,
    Manner,
    Point,
    PointKind,
    Section,
    TrialRun,
    is_at,
)

_HANDLER_SECONDS = 0.1


class Sigterm(Section):
    grace: Duration = 10


async def strike(run: TrialRun, point: Point, settings: Sigterm) -> None:
    async with run.held_at(point) as life:
        if not life:
            return
        await life.process.terminate()
        # Its handler is to run at the point, and not after it.
        await life.wait_for_exit(held := min(settings.grace, _HANDLER_SECONDS))
        life.hold.release()
        await life.wait_for_exit(settings.grace - held)
        await life.end(is_a_kill=True)
    await run.resume()


FAULT = Fault(
    settings=Sigterm,
    strikes_at=lambda point: is_at(point, *set(PointKind) - {PointKind.EXIT}),
    strike=strike,
    manner=Manner(
        summary="SIGTERM, and SIGKILL after the grace period",
        story="sent SIGTERM {}",
        lives=("Terminated life", "Resumed life"),
        advice=Advice(
            "The program acts on SIGTERM, and its shutdown leaves something that a sudden death "
            "does not: work marked as done or undone, or a request sent on the way out.",
            "On SIGTERM only stop taking new steps, and leave the job as a kill would."
            "{on_draining}",
        ),
    ),
)
