"""One trial, from top to bottom: a fresh workspace, its lives and kills, and then its history."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable

from drillkit.common.log import log
from drillkit.common.threads import in_a_thread
from drillkit.records.attempts import Attempt
from drillkit.records.history import History
from drillkit.records.points import Point
from drillkit.redact import redacted
from drillkit.scenario.keys.faults import FAULTS
from drillkit.trial.aim import Aim
from drillkit.trial.copies import Copies, Copy
from drillkit.trial.crash_states import read_crash_states
from drillkit.trial.mcp_calls import with_calls_settled
from drillkit.trial.trial_run import TrialRun
from drillkit.workspace.undeclared import Undeclared, ignored_tables
from drillkit.workspace.workspace import HOME, WORK

_LATE_SECONDS = 1.05  # so that a key made from the clock's seconds differs

Wait = Callable[[], Awaitable[None]]


async def wait_for_the_clock() -> None:
    await asyncio.sleep(_LATE_SECONDS)


async def run_trial(
    run: TrialRun, clearing_up: contextlib.AsyncExitStack, wait: Wait = wait_for_the_clock
) -> History:
    """What the stand-ins hold for the trial, such as a database, goes with `clearing_up`."""
    trial, slot = run.trial, run.slot
    log.debug("%s begins: %s", trial.name, trial.title or "no kill")

    copy = await _copy_for(run) if trial.may_start_from_a_copy else None

    # The trial gets its own copy of the user's folder, and stand-ins that remember nothing.
    await in_a_thread(slot.workspace.create)
    await clearing_up.enter_async_context(slot.stand_ins.trial(run.ledger, run.work))

    # The target lives, dies and is resumed. All that it does to a stand-in goes into the ledger.
    try:
        if trial.fault:
            settings = run.scenario.settings_of(trial.fault)
            await FAULTS[trial.fault].strike(run, trial.points[0], settings)
        elif trial.pause_at:
            await _pause_and_go_on(run, Point.parse(trial.pause_at), trial.pause_seconds)
        elif saves := trial.reads_crash_states:
            run.crash_states = await read_crash_states(run, saves)
        elif copy:
            await _resume_from(copy, run, wait)
        else:
            await _kill_and_resume(run, wait)
    finally:
        await run.close()

    # What it left in files and databases is read off, and the secrets are taken out.
    history = _without_secrets(await _history_of(run), run)
    for each in history.attempts if log.isEnabledFor(logging.DEBUG) else ():
        request = f"{each.service} {each.method} {each.path}"
        log.debug("%s: %s from %s: %s", trial.name, request, each.task, each.disposition)
    return history


async def _kill_and_resume(run: TrialRun, wait: Wait) -> None:
    """A baseline has no points, and so only the last life."""
    for point in run.trial.points:
        if not await run.kill_at(point):
            return
        if point.late:
            await wait()
            await run.slot.stand_ins.outlast_next_lease(run.ledger)
    await run.live()


async def _copy_for(run: TrialRun) -> Copy | None:
    """A checkpoint may hold a slot's paths and addresses, so each slot makes its own copies."""
    trial, known, (point,) = run.trial, run.slot.copies, run.trial.points
    if (key := (run.slot.workspace.edition, trial.path, point.unsaved)) not in known:
        for other in [each for each in known if each[:2] != key[:2]]:
            del known[other]
        fields = {"kills": (), "hash_seeds": trial.hash_seeds[:1], "may_start_from_a_copy": False}
        saves = {"reads_crash_states": "unsaved" if point.unsaved else "saved"}
        reading = run.for_another(trial.model_copy(update=fields | saves))
        reading.copies = copies = Copies()
        async with contextlib.AsyncExitStack() as clearing_up:
            life = (await run_trial(reading, clearing_up)).last
        known[key] = copies if copies.can_stand_for_kills_of(life) else Copies()
    return known[key].by_place.get(point.place)


async def _resume_from(copy: Copy, run: TrialRun, wait: Wait) -> None:
    await run.start_from(copy)
    if run.trial.points[0].late and time.time() < copy.life.ended + _LATE_SECONDS:
        await wait()
    await run.live()


async def _pause_and_go_on(run: TrialRun, point: Point, seconds: float) -> None:
    async with run.life(Aim(point, lives_on=True)) as life:
        if await life.wait():
            await asyncio.sleep(seconds)
            life.hold.release()
            await life.wait()


async def _history_of(run: TrialRun) -> History:
    slot, template = run.slot, run.slot.resources.template

    def with_its_writer(effect: Attempt) -> Attempt:
        folder = slot.launcher.watched.get(effect.service)
        return run.writers.stamped(effect, f"{folder}{effect.path}") if folder else effect

    final = await slot.stand_ins.final_effects(run.ledger, template, run.work)
    attempts = (*run.ledger.attempts, *map(with_its_writer, final))
    search = Undeclared(run.scenario, template, slot.workspace, run.writers)
    undeclared = await in_a_thread(search.find)
    await run.match_entries()
    ignored = (*ignored_tables(run.scenario, run.ledger.commits), *run.ledger.uncompared)
    return History(
        trial=run.trial,
        from_a_copy=run.is_from_a_copy,
        untested_because=run.untested_because,
        lives=tuple(run.lives),
        attempts=tuple(with_calls_settled(attempts, run.lives, run.scenario)),
        interim=tuple(run.interim.effects),
        undeclared=tuple(undeclared.effects),
        uncompared=(*undeclared.uncompared, *ignored, *run.interim.uncompared),
        unmatched=tuple((each.key, each.pattern) for each in run.unmatched),
        calls=tuple(run.ledger.calls),
        crash_states=tuple(map(run.crash_states.get, run.lives[-1].points))
        if run.crash_states
        else (),
    )


def _without_secrets(history: History, run: TrialRun) -> History:
    """Paths and addresses get names too, so that a history is the same from any slot."""
    resources, inside = run.slot.resources, run.slot.launcher.trial
    paths = {inside / WORK: "${workspace}", inside / HOME: "${home}", inside: "${trial}"}
    aliases = {str(path): name for path, name in paths.items()} | run.slot.stand_ins.aliases
    return redacted(history, resources.redaction_key, resources.secrets, aliases, run.credentials)
