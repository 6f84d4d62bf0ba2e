"""One drill: baselines, trials, and a verdict."""

import asyncio
import math
import secrets
import shlex
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime

from drillkit.engine.baselines import Baselines
from drillkit.engine.lab import open_lab
from drillkit.engine.options import Options, replay_command
from drillkit.engine.runner import Runner
from drillkit.engine.scrub import Scrubber, secrets_of
from drillkit.engine.session import Session
from drillkit.engine.trials import Trials
from drillkit.judge import summary
from drillkit.judge.evidence import evidence
from drillkit.judge.findings import describe, group_by_cause
from drillkit.plan.points import find_points
from drillkit.plan.trials import hash_seeds
from drillkit.records.errors import SetupError
from drillkit.records.events import DrillStarted, Listener
from drillkit.records.history import Trial
from drillkit.records.results import Evidence, Finding, Results
from drillkit.scenario.schema import Project
from drillkit.store.folder import ResultFolder


def run_drill(project: Project, options: Options, listen: Listener = lambda _: None) -> Results:
    """Drill a project, and store its histories and results.json in `options.out`."""
    started, key = datetime.now(UTC), secrets.token_bytes(32)
    deadline = time.monotonic() + (options.budget or math.inf)
    scrub = Scrubber(key, secrets_of(project.scenario.target), {}).text
    folder = ResultFolder(options.out)
    folder.forget_earlier_drill()

    async def main() -> Results:
        async with _open_runner(project, options, key) as runner:
            folder.create()
            return await _drill(Session(project, options, runner, listen), scrub, started, deadline)

    results = asyncio.run(main())
    folder.save_results(results)
    return results


def _open_runner(
    project: Project, options: Options, key: bytes
) -> AbstractAsyncContextManager[Runner]:
    skip = [options.out.resolve()]
    if not options.scheduler:
        return open_lab(project, options.runtime, options.jobs, key, skip)
    try:
        from drillkit.engine.cluster import open_cluster
    except ModuleNotFoundError:
        raise SetupError("--scheduler needs Dask: pip install 'drillkit[dask]'") from None
    return open_cluster(project, options, key, skip)


async def _drill(
    session: Session, scrub: Callable[[str], str], started: datetime, deadline: float
) -> Results:
    scenario, options, runner = session.project.scenario, session.options, session.runner
    command = scrub(shlex.join(scenario.target.command))
    runtime = f"{runner.runtime} ({runner.reason})"
    session.listen(DrillStarted(scenario.name, command, options.seed, runtime))

    baselines = Baselines(session)
    expectation = await baselines.take(hash_seeds(options.seed))
    points = find_points(baselines.histories) if expectation else []
    trials = Trials(session, baselines, expectation, deadline) if expectation else None
    if trials and points and trials.expectation.is_reconciled:
        await trials.run(points)

    judgements = trials.judgements if trials else []
    results = tuple(each.result for each in judgements)
    findings = _findings(session, trials, scrub) if trials else ()
    doubts = summary.distinct(
        *baselines.doubts,
        *([summary.NO_POINT] if trials and not points else ()),
        *((*trials.expectation.doubts, *trials.doubts) if trials else ()),
        *(doubt for each in judgements for doubt in each.doubts),
    )
    left_out = tuple(trials.left_out if trials else ())
    cold_because = session.cold_because or runner.cold_because
    verdict, reason = summary.verdict(findings, doubts, results)
    return Results(
        scenario=scenario.name,
        verdict=verdict,
        reason=reason,
        seed=options.seed,
        runtime=runner.runtime,
        warm=not (options.cold or cold_because),
        command=command,
        started=started,
        seconds=round((datetime.now(UTC) - started).total_seconds(), 2),
        baselines=tuple(each.trial.name for each in baselines.histories),
        baseline_effects=len(baselines.histories[0].effects),
        points=len(points),
        left_out=left_out,
        resume_limit_seconds=round(session.limit_seconds, 1) if results else None,
        findings=findings,
        doubts=doubts,
        notes=tuple(summary.notes(baselines.histories[0], results, left_out, cold_because)),
        masks=tuple(trials.expectation.masks if trials else ()),
        trials=results,
        sample=_sample(session, trials) if trials and not findings else None,
    )


def _findings(session: Session, trials: Trials, scrub: Callable[[str], str]) -> tuple[Finding, ...]:
    def replay(trial: Trial) -> str:
        return scrub(
            replay_command(session.project, session.runner.runtime, session.options.seed, trial)
        )

    findings = []
    for cases in group_by_cause(trials.judgements):
        history = session.folder.load_history(cases[0].trial.name)
        flaky = not trials.came_back.get(cases[0].damage.group, True)
        findings.append(describe(cases, history, trials.expectation, replay(history.trial), flaky))
    return tuple(findings)


def _sample(session: Session, trials: Trials) -> Evidence | None:
    passed = [each.result for each in trials.judgements if each.result.verdict == "pass"]
    telling = min(passed, key=lambda trial: not trial.kills[0].startswith("applied:"), default=None)
    if telling is None:
        return None
    return evidence(session.folder.load_history(telling.name), trials.expectation)
