"""One drill, from top to bottom. `_take_the_steps` is its outline."""

import time
from collections.abc import Callable

from drillkit.drill import continuing
from drillkit.drill.judging.kill_comparator import KillComparator
from drillkit.drill.judging.swap_comparator import SwapComparator
from drillkit.drill.judging.trials import Trials
from drillkit.drill.opening import in_session
from drillkit.drill.results import SoFar, results_of, results_when_stopped
from drillkit.drill.session import Session
from drillkit.drill.steps.audit import audit_with
from drillkit.drill.steps.baselines import Baselines
from drillkit.drill.steps.faults import FaultTrials
from drillkit.drill.steps.kills import run_kills
from drillkit.drill.steps.swaps import Swaps
from drillkit.drill.stopping import Interrupted, as_partial
from drillkit.judge.doubts import NO_POINT
from drillkit.judge.swap.chart import contract
from drillkit.options import Options, check_options
from drillkit.plan.points import find_points
from drillkit.plan.priorities import Priorities, within_tool_calls
from drillkit.records.events import Listener
from drillkit.records.results import Results
from drillkit.redact import OutputRedactor
from drillkit.scenario.schema import Project
from drillkit.store.database import Database
from drillkit.store.folder import ResultFolder
from drillkit.store.logbook import Logbook


def run_drill(
    project: Project,
    options: Options,
    listen: Listener = lambda _: None,
    report: Callable[[Results], object] = lambda _: None,
) -> Results:
    """Drill a project, and store its histories and results.json in `options.out`.

    Until `report` has returned, the drill counts as unfinished. Ctrl-C raises `Interrupted`.
    """
    folder = ResultFolder(options.out)
    if not (unfinished := continuing.unfinished_drill(options) if options.continues else None):
        folder.forget_earlier_drill()
    check_options(project.scenario, options)
    logbook = Logbook(Database(options.history)) if options.history else None
    so_far = SoFar(project, options)

    async def work(session: Session) -> Results:
        so_far.session = session
        if not options.is_replay:
            await continuing.begin(session, unfinished)
        await _take_the_steps(session, so_far, logbook)
        return results_of(session, so_far)

    try:
        results = in_session(project, options, listen, work)
    except KeyboardInterrupt:
        results = OutputRedactor(project).conclusion(results_when_stopped(so_far))
        results = as_partial(continuing.furthest(results, folder) if unfinished else results)
        folder.create()
        folder.save_results(results)
        report(results)
        raise Interrupted(results.stored_in(options.out)) from None
    if logbook:
        folder.save_results(results)  # in case the history cannot be written
        results = results.model_copy(update={"past": logbook.add(results, options.out)})
    folder.save_results(results)
    if results.audit:
        folder.save_audit(results.audit)
    if results.swap and not options.is_replay:
        folder.save_contract(contract(results))
    report(results)
    folder.mark_finished()
    return results.stored_in(options.out)


async def _take_the_steps(session: Session, so_far: SoFar, logbook: Logbook | None) -> None:
    # Runs with no kill show what to expect, and where a kill can land.
    so_far.sides.append(baselines := Baselines(session))
    if not (expectation := await baselines.take()):
        so_far.stopped_by = baselines.doubts
        return
    so_far.comparator = comparator = KillComparator(session, baselines, expectation)
    so_far.points = find_points(baselines.histories)

    # A trial at each point: kills first, then faults, then swaps. Each is judged as it ends.
    if not so_far.points:
        so_far.stopped_by = [NO_POINT]
    elif not expectation.is_reconciled:
        so_far.stopped_by = expectation.doubts
    else:
        # A later step gets half of a budget, or a long list of kills would leave it none.
        deadline = _halfway_to(session.deadline) if _wants_swaps(session) else session.deadline
        so_far.rounds.append(kills := Trials(session, comparator, deadline))
        await _kill_and_inflict_faults(session, so_far, kills, logbook)
        if _wants_swaps(session) and not _fails_fast(so_far):
            await _swap(session, so_far, kills)

    # The audit looks at the design of the state, with no kill.
    if _wants_an_audit(session) and not _fails_fast(so_far):
        chart = so_far.swaps.chart if so_far.swaps else None
        so_far.audit = await audit_with(session, comparator.expectation, chart, travels=False)


async def _kill_and_inflict_faults(
    session: Session, so_far: SoFar, trials: Trials, logbook: Logbook | None
) -> None:
    scenario, options = session.project.scenario, session.options
    baselines = so_far.sides[0].histories
    priorities = Priorities(
        logbook.witnesses(scenario.name) if logbook else (),
        logbook.failed_points(scenario.name) if logbook else (),
        within_tool_calls(baselines),
    )
    faults, deadline = FaultTrials(session, trials, baselines), trials.deadline
    if options.only and options.only[0].fault:
        await faults.replay(options.only[0])
    elif options.is_replay or not scenario.faults:
        await run_kills(session, trials, so_far.points, priorities)
    else:
        trials.deadline = _halfway_to(deadline)
        await run_kills(session, trials, so_far.points, priorities)
        trials.deadline = deadline
        await faults.run(so_far.points, priorities)
    so_far.notes += faults.notes


async def _swap(session: Session, so_far: SoFar, kills: Trials) -> None:
    """The plain kills are the swaps' controls."""
    so_far.sides.append(
        new := Baselines(session, "Baselines on the new side", "-new", swap="alone")
    )
    if not await new.take():
        so_far.stopped_by = new.doubts
        return
    comparator = SwapComparator(session, *so_far.sides)
    so_far.swaps = swaps = Swaps(session, comparator, session.deadline)
    so_far.rounds.append(swaps.trials)
    if comparator.sides.new.is_reconciled:
        await swaps.run([each for each in kills.judgements if not each.result.fault])
    else:
        so_far.stopped_by = comparator.sides.new.doubts


def _wants_swaps(session: Session) -> bool:
    options = session.options
    return bool(
        session.project.scenario.swap and (options.swap or options.swap_at or not options.only)
    )


def _wants_an_audit(session: Session) -> bool:
    """A drill that is out of time leaves it out, unless the verdict depends on it."""
    is_late = time.monotonic() > session.deadline and not session.project.scenario.audit.gates
    return session.options.audit and not (session.options.is_replay or is_late)


def _fails_fast(so_far: SoFar) -> bool:
    return so_far.options.fail_fast and any(trials.has_failed for trials in so_far.rounds)


def _halfway_to(deadline: float) -> float:
    return (time.monotonic() + deadline) / 2
