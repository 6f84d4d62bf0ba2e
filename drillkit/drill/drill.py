"""One drill, from top to bottom. `_take_the_steps` is its outline."""

import time
from collections.abc import Callable

from drillkit.common.errors import SetupError
from drillkit.common.log import log
from drillkit.drill import continuing
from drillkit.drill.delivery import delivering
from drillkit.drill.notes import notes_on_the_folder
from drillkit.drill.opening import Venue, in_session
from drillkit.drill.results import results_of, results_when_stopped
from drillkit.drill.session import Session, part_way_to
from drillkit.drill.so_far import SoFar
from drillkit.drill.steps import on_each_path
from drillkit.drill.steps.audit import audit_with
from drillkit.drill.steps.paths import Paths
from drillkit.drill.stopping import Interrupted, as_partial
from drillkit.judge.swap.chart import contract
from drillkit.options import Options, check_options
from drillkit.records.events import Listener
from drillkit.records.progress import Recalled
from drillkit.records.results import Results
from drillkit.redact import OutputRedactor
from drillkit.scenario.schema import Project
from drillkit.store.database import Database
from drillkit.store.folder import ResultFolder
from drillkit.store.logbook import Logbook
from drillkit.workers.ctrl_c import stopping_afterwards


def run_drill(
    project: Project,
    options: Options,
    listen: Listener = lambda _: None,
    report: Callable[[Results], object] = lambda _: None,
    venue: Venue | None = None,
) -> Results:
    """Drill a project, and store its histories and results.json in `options.out`.

    The caller has locked that folder. Until `report` has returned, the drill counts as unfinished.
    Ctrl-C raises `Interrupted`; once there is a verdict, only after that has been published.
    """
    folder = ResultFolder(options.out)
    unfinished = continuing.unfinished_or_cleared(options)
    check_options(project.scenario, options)
    logbook = Logbook(Database(options.history)) if options.history else None
    recalled = (unfinished and unfinished.recalled) or _recalled(logbook, project.scenario.name)
    so_far = SoFar(project, options)

    async def work(session: Session) -> Results:
        so_far.session = session
        so_far.notes += notes_on_the_folder(project)
        if not options.is_replay:
            await continuing.begin(session, unfinished, recalled)
        await _take_the_steps(session, so_far, recalled)
        if unfinished:
            so_far.doubts += continuing.damage_left_out(unfinished, so_far, folder)
        return results_of(session, so_far)

    try:
        results = in_session(project, options, listen, work, venue)
    except KeyboardInterrupt:
        results = OutputRedactor(project).conclusion(results_when_stopped(so_far))
        results = as_partial(continuing.furthest(results, folder) if unfinished else results)
        try:
            with stopping_afterwards():
                folder.create()
                folder.save_results(results)
                report(results)
        except (SetupError, OSError) as error:  # If that were raised, a gate would go on.
            log.warning("%s", error)
        raise Interrupted(results.stored_in(options.out)) from None
    try:
        with delivering(results, options.out), stopping_afterwards():
            results = _publish_with_its_past(results, logbook, options, report)
            if not options.is_of_a_gate:
                folder.mark_finished()
    except KeyboardInterrupt:
        raise Interrupted(results.stored_in(options.out)) from None
    return results.stored_in(options.out)


def _publish_with_its_past(
    results: Results, logbook: Logbook | None, options: Options, report: Callable[[Results], object]
) -> Results:
    try:
        if logbook:
            # In case the drill is killed while it waits its turn.
            ResultFolder(options.out).save_results(results)
            results = results.model_copy(update={"past": logbook.add(results, options.out)})
    except SetupError:
        _publish(results, options, report)
        raise
    _publish(results, options, report)
    return results


def _publish(results: Results, options: Options, report: Callable[[Results], object]) -> None:
    folder = ResultFolder(options.out)
    folder.save_results(results)
    if results.audit:
        folder.save_audit(results.audit)
    if results.swap and not options.is_replay:
        folder.save_contract(contract(results))
    report(results)


async def _take_the_steps(session: Session, so_far: SoFar, recalled: Recalled) -> None:
    # Runs with no kill show which paths there are, what to expect, and where a kill can land.
    so_far.paths = Paths(session)
    await so_far.paths.take_baselines()

    # A trial at each point: kills first, then faults, then swaps. Each is judged as it ends.
    if paths := [each for each in so_far.drilled if each.can_be_killed]:
        # A later step gets half of a budget, or a long list of kills would leave it none.
        deadline = part_way_to(session.deadline, 0.5 if _wants_swaps(session) else 1)
        await on_each_path.kill_and_inflict_faults(session, so_far, paths, deadline, recalled)
        if _wants_swaps(session) and not so_far.fails_fast:
            await on_each_path.swap(session, so_far, paths)

    # The audit looks at the design of the state, with no kill.
    first = next((each for each in so_far.drilled if each.comparator), None)
    if first and first.comparator and _wants_an_audit(session) and not so_far.fails_fast:
        expectation = first.comparator.expectation
        so_far.audit = await audit_with(first.session, expectation, so_far.swap_map, travels=False)


def _recalled(logbook: Logbook | None, scenario: str) -> Recalled:
    if not logbook:
        return Recalled()
    witnesses, failed = logbook.witnesses(scenario), logbook.failed_points(scenario)
    return Recalled(witnesses=tuple(sorted(witnesses)), failed=tuple(sorted(failed)))


def _wants_swaps(session: Session) -> bool:
    options = session.options
    return bool(
        session.project.scenario.swap and (options.swap or options.swap_at or not options.only)
    )


def _wants_an_audit(session: Session) -> bool:
    """A drill that is out of time leaves it out, unless the verdict depends on it."""
    is_late = time.monotonic() > session.deadline and not session.project.scenario.audit.gates
    return session.options.audit and not (session.options.is_replay or is_late)
