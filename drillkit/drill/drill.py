"""One drill, from top to bottom. `_take_the_steps` is its outline."""

import time
from collections.abc import Callable, Iterator, Sequence

from drillkit.drill import continuing
from drillkit.drill.judging.swap_comparator import SwapComparator
from drillkit.drill.judging.trials import Group, Trials
from drillkit.drill.opening import in_session
from drillkit.drill.paths import DrilledPath
from drillkit.drill.results import SoFar, results_of, results_when_stopped
from drillkit.drill.session import Session
from drillkit.drill.steps.audit import audit_with
from drillkit.drill.steps.baselines import Baselines
from drillkit.drill.steps.faults import FaultTrials
from drillkit.drill.steps.kills import run_kills
from drillkit.drill.steps.paths import Paths
from drillkit.drill.steps.swaps import Swaps
from drillkit.drill.stopping import Interrupted, as_partial
from drillkit.judge.doubts import NO_SWAP
from drillkit.judge.swap.chart import contract
from drillkit.options import Options, check_options
from drillkit.plan.priorities import Priorities, within_tool_calls
from drillkit.plan.trials import choose_with_urgency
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
    # Runs with no kill show which paths there are, what to expect, and where a kill can land.
    so_far.paths = Paths(session)
    await so_far.paths.take_baselines()

    # A trial at each point: kills first, then faults, then swaps. Each is judged as it ends.
    if paths := [each for each in so_far.drilled if each.can_be_killed]:
        # A later step gets half of a budget, or a long list of kills would leave it none.
        deadline = _part_way_to(session.deadline, 0.5 if _wants_swaps(session) else 1)
        await _kill_and_inflict_faults(session, so_far, paths, deadline, logbook)
        if _wants_swaps(session) and not _fails_fast(so_far):
            await _swap(session, so_far, paths)

    # The audit looks at the design of the state, with no kill.
    first = next((each for each in so_far.drilled if each.comparator), None)
    if first and first.comparator and _wants_an_audit(session) and not _fails_fast(so_far):
        expectation = first.comparator.expectation
        so_far.audit = await audit_with(first.session, expectation, so_far.swap_map, travels=False)


async def _kill_and_inflict_faults(
    session: Session,
    so_far: SoFar,
    paths: Sequence[DrilledPath],
    deadline: float,
    logbook: Logbook | None,
) -> None:
    scenario, options = session.project.scenario, session.options
    priorities = Priorities(
        logbook.witnesses(scenario.name) if logbook else (),
        logbook.failed_points(scenario.name) if logbook else (),
        within_tool_calls([run for each in paths for run in each.baselines.histories]),
    )
    points = [point for each in paths for point in each.points]
    chosen = choose_with_urgency(
        points, options.kills, options.seed, options.last_tried, priorities
    )
    confirmed: set[Group] = set()
    struck = []
    for path, until in _in_turn(paths, deadline):
        assert path.comparator
        path.kills = trials = Trials(path.session, path.comparator, until, confirmed)
        own = {point: urgency for point, urgency in chosen.items() if point.path == path.name}
        struck.append(faults := FaultTrials(path.session, trials, path.baselines.histories))
        if options.only and options.only[0].fault:
            await faults.replay(options.only[0])
        elif options.is_replay or not scenario.faults:
            await run_kills(path.session, trials, own)
        else:
            trials.deadline = _part_way_to(until, 0.5)
            await run_kills(path.session, trials, own)
            trials.deadline = until
            await faults.run(path.points, priorities, len(path.points) / len(points))
        so_far.notes += faults.notes
    so_far.doubts += FaultTrials.doubts(struck)


async def _swap(session: Session, so_far: SoFar, paths: Sequence[DrilledPath]) -> None:
    """The plain kills are the swaps' controls."""
    confirmed: set[Group] = set()
    for path, until in _in_turn(paths, session.deadline):
        new = Baselines(path.session, "Baselines on the new side", "-new", swap="alone")
        path.new_side = new
        if not await new.take():
            if path.is_explored and path is not paths[0]:  # Made-up answers need not suit it.
                path.new_side = None
                so_far.notes.append(f"{path.name} fails on the new side alone, and had no swap.")
            else:
                path.stopped_by = new.doubts
            continue
        comparator = SwapComparator(path.session, path.baselines, new)
        trials = Trials(path.session, comparator, until, confirmed)
        controls = [each for each in path.judgements if not each.result.fault]
        path.swaps = Swaps(path.session, comparator, trials)
        if comparator.sides.new.is_reconciled:
            await path.swaps.run(controls)
        else:
            path.stopped_by = comparator.sides.new.doubts
    if so_far.swap_map and not any(each.result.grade for each in so_far.judgements):
        so_far.doubts.append(NO_SWAP)


def _in_turn(paths: Sequence[DrilledPath], deadline: float) -> Iterator[tuple[DrilledPath, float]]:
    """Each path, with its share of the time that is left when its turn comes."""
    left = sum(len(each.points) for each in paths)
    for path in paths:
        yield path, _part_way_to(deadline, len(path.points) / left)
        left -= len(path.points)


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
    rounds = (trials for each in so_far.drilled for trials in each.rounds)
    return so_far.options.fail_fast and any(trials.has_failed for trials in rounds)


def _part_way_to(deadline: float, share: float) -> float:
    now = time.monotonic()
    return now + (deadline - now) * share
