"""A job or a request that has been dealt with arrives a second time."""

from drillkit.faults import (
    Advice,
    Fault,
    Manner,
    Point,
    PointKind,
    Scenario,
    Section,
    Trait,
    TrialRun,
)
from drillkit.records.points import OWN_NAME
from drillkit.scenario.keys.services import KINDS
from drillkit.services.kind import StandIn


def needs(scenario: Scenario) -> str | None:
    stand_ins = (KINDS[each.kind].stand_in for each in scenario.services.values())
    has_a_queue = any(each.next_lease is not StandIn.next_lease for each in stand_ins)
    if has_a_queue or scenario.target.requests:
        return None
    return (
        "needs a queue, or a server with requests under `start`. A command is run again by the "
        "plain kills, and twice at once by twins"
    )


async def strike(run: TrialRun, point: Point, settings: Section) -> None:
    if point.service == OWN_NAME:
        run.send_twice(point.request)
    async with run.held_at(point) as life:
        if not life:
            return
        passing = life.hold.passing
        if passing.deliver_again:
            run.ledger.redeliveries[passing.process] = passing.deliver_again
        elif point.service != OWN_NAME:
            run.untested_because = "No job was taken at the point"
        life.hold.release()
        await life.wait()
    if not run.ledger.redeliveries or run.lives[-1].has_failed:
        await run.restart_if_failed()
    elif run.scenario.target.is_a_system:
        run.untested_because = "The worker had exited before its job could come again"
    else:  # It exits once its queue is empty, so the job waits for its next run.
        await run.ledger.redeliveries.pop(passing.process)()
        await run.resume()


FAULT = Fault(
    needs=needs,
    strikes_at=lambda point: point.kind is PointKind.APPLIED,
    needs_trait=Trait.TAKES_A_JOB,
    needs_in_words="a job that a worker takes from a queue, or a request under `server.start`",
    strike=strike,
    manner=Manner(
        summary="a job or a request arrives again after it was dealt with",
        story="given a job twice, first {}",
        lives=("Life that got the job", "Next life"),
        spares_jobs=True,
        advice=Advice(
            "Queues and webhooks deliver at least once. The job came again after it was done, and "
            "the program did its work again.",
            "Store the id of each message or event with its result, and skip one that is known. "
            "For the effect itself, {make_safe}.",
        ),
    ),
)
