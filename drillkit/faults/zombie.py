"""A life that was taken for dead wakes up, after another has taken its job over."""

from drillkit.faults import (
    IN_A_TASK,
    ONE_LIFE_WINS,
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


class Zombie(Section):
    freeze: Duration | None = None


async def strike(run: TrialRun, point: Point, settings: Zombie) -> None:
    async with run.held_at(point) as first:
        if not first:
            return
        await first.process.freeze()
        async with run.life() as second:
            await second.wait(settings.freeze)
            run.give_turn(first)
            await first.process.thaw()
            await run.run_out(first, second)
    await run.resume()


FAULT = Fault(
    settings=Zombie,
    strikes_at=lambda point: is_at(point, *IN_A_TASK, PointKind.RECEIVED, PointKind.WAITING),
    strike=strike,
    manner=Manner(
        summary="frozen, and thawed after a second life has done the job",
        story="frozen {}, and thawed after a second life",
        lives=("Frozen and thawed", "Second life, meanwhile", "Last life"),
        overlaps=True,
        advice=Advice(
            "The first life was only stalled. It woke after another had taken the job over, and "
            "went on from what it had checked before. A lease or a check before the write does not "
            "stop it.",
            ONE_LIFE_WINS,
        ),
    ),
)
