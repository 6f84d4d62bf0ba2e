"""A life that holds still at every point, while all that would outlive a kill there is read."""

import asyncio
import itertools
from typing import Literal

from drillkit.records.points import OWN_NAME, Point, PointKind
from drillkit.trial.aim import Aim
from drillkit.trial.journal import Journal
from drillkit.trial.trial_run import TrialRun
from drillkit.workspace.snapshot import Snapshot


async def read_crash_states(run: TrialRun, saves: Literal["saved", "unsaved"]) -> dict[str, int]:
    """Points in a row have one number where nothing changed. One that cannot be read has none."""
    states: dict[str, int] = {}
    numbers, number, passed = itertools.count(1), 0, 0
    files: Snapshot | None = None
    last: object = None
    async with run.life(Aim(everywhere=saves, lives_on=True)) as life:
        journal, stillness = life.journal, life.journal.stillness
        while await life.wait():
            await asyncio.sleep(0)  # A stand-in may yet have to read what was sent before.
            journal.catch_up()
            count, point = stillness.points, stillness.last_point
            if run.copies:
                run.copies.note_states(journal.states.values())
            is_alone = point and count == passed + 1 and _holds_all_still(point, journal)
            files = run.slot.workspace.what_may_survive(files or {}) if is_alone else None
            state = None
            journal.catch_up()
            if point and files is not None and stillness.points == count:
                state = files, _besides_files(run, journal)
                is_new = state != last or point.kind is PointKind.APPLIED
                states[point.place] = number = next(numbers) if is_new else number
                if run.copies:
                    run.copies.take(point, files, run, journal)
            passed, last = count, state
            life.hold.release(for_good=False)
    return states


def _holds_all_still(point: Point, journal: Journal) -> bool:
    if point.service == OWN_NAME or journal.stillness.has_background_work:
        return False
    return all(f"{point.task}/".startswith(f"{task}/") for task in journal.running)


def _besides_files(run: TrialRun, journal: Journal) -> object:
    # The last two are not found by a resume, but the judge goes by them too.
    calls, interim = journal.stillness.calls, len(run.interim.effects)
    return run.ledger.changes, run.client_progress, calls, interim
