"""After a kill, the job is resumed on a machine that has only some of its files."""

from drillkit.faults import Advice, Fault, Manner, Many, Point, RelativePath, Section, TrialRun


class NewHost(Section):
    survives: Many[RelativePath] | None = None


async def strike(run: TrialRun, point: Point, settings: NewHost) -> None:
    listed = run.scenario.target.survives if settings.survives is None else settings.survives
    if await run.kill_at(point, listed or ()):
        await run.live()


FAULT = Fault(
    settings=NewHost,
    strikes_at=lambda point: True,
    strike=strike,
    manner=Manner(
        summary="killed, and resumed with only the listed paths",
        story="killed {}, and resumed on a new host",
        lives=("Killed life", "Life on the new host"),
        loses_files=True,
        advice=Advice(
            "The resume needed a file that stayed on the old host.",
            "Keep what a later step needs in the state, or beside the checkpoints. If this path "
            "does outlive a host, list it under `faults.new-host.survives`.",
        ),
    ),
)
