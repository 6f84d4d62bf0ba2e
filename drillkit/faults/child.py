"""A child process is killed under a parent that lives on, as by the kernel for its memory."""

from drillkit.faults import Advice, Fault, Manner, Point, PointKind, Section, TrialRun, is_at


async def strike(run: TrialRun, point: Point, settings: Section) -> None:
    async with run.held_at(point) as life:
        if not life:
            return
        if not await life.kill_child(point):
            run.untested_because = "No child process was at the point"
        life.hold.release(loses_reply=not run.untested_because)
        await life.wait()
    await run.restart_if_failed()


FAULT = Fault(
    strikes_at=lambda point: is_at(point, *set(PointKind) - {PointKind.INSIDE}),
    strikes_a_child=True,
    needs_in_words="a child process that runs a step or makes a request",
    strike=strike,
    manner=Manner(
        summary="a child process is killed, and its parent lives on",
        story="its child process was killed {}",
        lives=("Life that lost a child", "Restarted life"),
        advice=Advice(
            "Only the child died, so its parent decided what became of the work. It cannot know "
            "how far the child had come: it sent work again that was done, or gave up work that "
            "was not.",
            "Take a child's death for an unknown outcome. Have the work done again, and "
            "{make_safe}.",
        ),
    ),
)
