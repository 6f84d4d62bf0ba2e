"""One audit: by itself, or at the end of a drill."""

from collections.abc import Callable

from drillkit.audit.conclusion import Observations, conclude
from drillkit.common.wording import count
from drillkit.drill import continuing, verdict
from drillkit.drill.delivery import delivering
from drillkit.drill.opening import in_session
from drillkit.drill.session import Session
from drillkit.drill.steps.baselines import Baselines
from drillkit.drill.steps.studies import Studies
from drillkit.drill.stopping import AuditInterrupted
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.doubts import distinct
from drillkit.options import Options, check_options
from drillkit.records.audit import Audit
from drillkit.records.events import Listener
from drillkit.records.swaps import SwapMap
from drillkit.scenario.schema import Project
from drillkit.store.folder import ResultFolder
from drillkit.workers.ctrl_c import stopping_afterwards


def run_audit(
    project: Project,
    options: Options,
    listen: Listener = lambda _: None,
    report: Callable[[Audit], object] = lambda _: None,
) -> Audit:
    """Audit a project, and store its histories and audit.json in `options.out`.

    The caller has locked that folder. Until `report` has returned, the audit counts as unfinished.
    """
    folder = ResultFolder(options.out)
    unfinished = continuing.unfinished_or_cleared(options, is_an_audit=True)
    check_options(project.scenario, options)

    async def work(session: Session) -> Audit:
        await continuing.begin(session, unfinished, is_an_audit=True)
        return await _baselines_and_audit(session)

    try:
        audit = in_session(project, options, listen, work)
        with delivering(audit, options.out), stopping_afterwards():
            folder.save_audit(audit)
            report(audit)
    except KeyboardInterrupt:
        raise AuditInterrupted(options.out.resolve()) from None
    folder.mark_finished()
    return audit


async def audit_with(
    session: Session, expectation: Expectation, swap: SwapMap | None, travels: bool
) -> Audit:
    """`travels` holds where neither the caller nor the scenario says."""
    seen = await _observe(session, expectation, travels)
    return _concluded(session, seen, swap)


async def _baselines_and_audit(session: Session) -> Audit:
    session = session.on(session.options.paths_of(session.project.scenario)[0], 1)
    baselines = Baselines(session)
    if expectation := await baselines.take():
        seen = await _observe(session, expectation, travels=True)
    else:
        seen = Observations(obstacle="its run with no kill failed")
    seen.doubts += distinct(*baselines.doubts, stopped_by=() if expectation else baselines.doubts)
    if taken := session.earlier.taken:
        seen.notes.append(f"This audit was continued, and took over {count(len(taken), 'run')}.")
    return _concluded(session, seen, None)


async def _observe(session: Session, expectation: Expectation, travels: bool) -> Observations:
    keys = session.project.scenario.audit
    choices = (session.options.time_travel, keys.time_travel, travels)
    chosen = next(each for each in choices if each is not None)
    return await Studies(session, expectation).run(chosen or "refired-effect" in keys.gates)


def _concluded(session: Session, seen: Observations, swap: SwapMap | None) -> Audit:
    return verdict.of_audit(conclude(seen, session.project.scenario, swap, **session.heading))
