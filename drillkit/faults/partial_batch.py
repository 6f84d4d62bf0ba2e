"""Of a request with several items, some are applied and the others fail."""

from drillkit.faults import (
    Advice,
    Fault,
    Manner,
    Point,
    PointKind,
    Section,
    Trait,
    TrialRun,
    is_at,
)


async def strike(run: TrialRun, point: Point, settings: Section) -> None:
    async with run.held_at(point) as life:
        if not life:
            return
        if Trait.IS_A_BATCH in life.hold.passing.traits:
            life.hold.passing.is_partial = True
        else:
            run.untested_because = "The request was no batch of several items"
        life.hold.release()
        await life.wait()
    await run.restart_if_failed()


FAULT = Fault(
    strikes_at=lambda point: is_at(point, PointKind.RECEIVED),
    needs_trait=Trait.IS_A_BATCH,
    needs_in_words="a request with two items or more, to a route with `batch`, to SQS or to S3",
    strike=strike,
    manner=Manner(
        summary="some items of a batch are applied, and the others fail",
        story="told of failed items, after it was struck {}",
        lives=("Life whose batch failed in part", "Restarted life"),
        reorders=True,
        spares_jobs=True,
        advice=Advice(
            "Some items of the batch were applied, and the others failed. The program took the "
            "batch for one thing: it sent all of it again, or took all of it for done.",
            "Read the result of each item, also under status 200, and send only the failed ones "
            "again. Where the reply does not say which they are, give each item a key of its own.",
        ),
    ),
)
