"""One drill, from its options to its stored results, however it ends."""

from collections.abc import Callable
from datetime import UTC, datetime

from drillkit.drill.continuing import begin, unfinished_drill
from drillkit.drill.opening import in_session
from drillkit.drill.phases import Phases, nothing_yet
from drillkit.drill.session import Session
from drillkit.drill.stopping import Interrupted, as_partial
from drillkit.judge.swap.chart import contract
from drillkit.options import Options
from drillkit.plan.faults import can_strike
from drillkit.records.errors import SetupError
from drillkit.records.events import Listener
from drillkit.records.results import Results
from drillkit.redact import OutputRedactor
from drillkit.scenario.schema import Project, Scenario
from drillkit.store.database import Database
from drillkit.store.folder import RESULTS, ResultFolder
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
    folder, opened = ResultFolder(options.out), datetime.now(UTC)
    if not (unfinished := unfinished_drill(options) if options.continues else None):
        folder.forget_earlier_drill()
    _check(project.scenario, options)
    logbook = Logbook(Database(options.history)) if options.history else None
    phases = None

    async def work(session: Session) -> Results:
        nonlocal phases
        if not options.is_replay:
            await begin(session, unfinished)
        phases = Phases(session, opened)
        return await phases.run()

    try:
        results = in_session(project, options, listen, work)
    except KeyboardInterrupt:
        so_far = phases.so_far() if phases else nothing_yet(project, options, opened)
        results = as_partial(OutputRedactor(project).conclusion(so_far))
        if unfinished and (folder.path / RESULTS).exists():  # An earlier stop may have got further.
            earlier = folder.load_results()
            results = as_partial(earlier) if len(earlier.trials) > len(results.trials) else results
        folder.create()
        folder.save_results(results)
        report(results)
        raise Interrupted(results) from None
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
    return results


def _check(scenario: Scenario, options: Options) -> None:
    asked = {"--repeat": options.repeat > 1, "--swap": options.swap, "--swap-at": options.swap_at}
    if not scenario.swap and (flags := [flag for flag, is_set in asked.items() if is_set]):
        raise SetupError(f"{flags[0]} needs a scenario with `swap:`")
    if scenario.audit.gates and not options.audit:
        raise SetupError("--no-audit would leave out what the scenario's `audit:` fails on")
    if options.swap_at and scenario.swap and scenario.swap.changes_build:
        raise SetupError("a new build cannot take over a running process; use --kill with --swap")
    for point in options.only:
        if not point.fault:
            continue
        if options.swap or len(options.only) > 1:
            raise SetupError(
                f"{point.name} has a fault, and so takes no other --kill and no --swap"
            )
        if reason := scenario.cannot_deliver(point.fault):
            raise SetupError(reason)
        if not can_strike(point.fault, point):
            raise SetupError(f"{point.fault} cannot strike at {point.anchor.name}")
