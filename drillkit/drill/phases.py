"""Baselines, kills, faults, swaps and the audit in their order, and what they add up to."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from drillkit.drill.commit import commit_of
from drillkit.drill.excerpts import excerpts
from drillkit.drill.judging.kill_comparator import KillComparator
from drillkit.drill.judging.swap_comparator import SwapComparator
from drillkit.drill.judging.trials import Trials
from drillkit.drill.session import Session
from drillkit.drill.steps.audit import audit_with
from drillkit.drill.steps.baselines import Baselines
from drillkit.drill.steps.faults import FaultTrials
from drillkit.drill.steps.kills import run_kills
from drillkit.drill.steps.swaps import Swaps
from drillkit.judge import summary
from drillkit.judge.baseline.blind_spots import blind_spots
from drillkit.judge.explain.evidence import evidence
from drillkit.judge.explain.findings import describe, group_by_cause
from drillkit.judge.explain.notes import cassette_notes, coverage_notes, restart_note, trial_notes
from drillkit.judge.explain.reach import reach
from drillkit.options import Options, replay_command
from drillkit.plan.points import Candidate, find_points
from drillkit.plan.priorities import Priorities, within_tool_calls
from drillkit.records.audit import Audit
from drillkit.records.reach import Reach
from drillkit.records.results import Evidence, Finding, Results, points_tried
from drillkit.records.verdicts import Doubt, Verdict
from drillkit.records.wording import count
from drillkit.redact import without_secrets
from drillkit.scenario.schema import Project
from drillkit.store.database import Database
from drillkit.store.logbook import Logbook


def _halfway_to(deadline: float) -> float:
    return (time.monotonic() + deadline) / 2


class Phases:
    def __init__(self, session: Session, opened: datetime) -> None:
        self._session, self._opened = session, opened
        self._scenario, self._options = session.project.scenario, session.options
        self._commit = commit_of(session.project.folder)
        self._old = Baselines(session)
        self._new = Baselines(session, "Baselines on the new side", "-new", swap="alone")
        self._points: list[Candidate] = []
        self._comparator: KillComparator | None = None
        self._swaps: Swaps | None = None
        self._phases: list[Trials] = []
        self._notes: list[str] = []
        self._stopped_by: list[Doubt] = []

    async def run(self) -> Results:
        await self._strike()
        return self._results(await self._audit())

    def so_far(self) -> Results:
        self._swaps = None  # Half a swap map would call boundaries safe too early.
        for phase in self._phases:
            phase.set_aside_unchecked_damage()
        if not self._old.histories:
            return nothing_yet(self._session.project, self._options, self._opened)
        return self._results(None)

    async def _strike(self) -> None:
        session, options, deadline = self._session, self._options, self._session.deadline
        expectation = await self._old.take()
        if not expectation:
            self._stopped_by = self._old.doubts
            return
        self._comparator = KillComparator(session, self._old, expectation)
        self._points = find_points(self._old.histories)
        if not (self._points and expectation.is_reconciled):
            self._stopped_by = expectation.doubts if self._points else [summary.NO_POINT]
            return
        wants_swaps = self._scenario.swap and (options.swap or options.swap_at or not options.only)
        # A later phase gets half of a budget, or a long list of kills would leave it none.
        kills = Trials(
            session, self._comparator, _halfway_to(deadline) if wants_swaps else deadline
        )
        self._phases.append(kills)
        await self._kill_and_inflict_faults(kills)
        if wants_swaps and not (options.fail_fast and kills.has_failed):
            await self._swap(kills)

    async def _swap(self, kills: Trials) -> None:
        if not await self._new.take():
            self._stopped_by = self._new.doubts
            return
        comparator = SwapComparator(self._session, self._old, self._new)
        self._swaps = Swaps(self._session, comparator, self._session.deadline)
        self._phases.append(self._swaps.trials)
        if comparator.sides.new.is_reconciled:
            await self._swaps.run([x for x in kills.judgements if not x.result.fault])
        else:
            self._stopped_by = comparator.sides.new.doubts

    async def _kill_and_inflict_faults(self, trials: Trials) -> None:
        options, deadline = self._options, trials.deadline
        faults = FaultTrials(self._session, trials, self._old.histories)
        priorities = self._priorities()
        if options.only and options.only[0].fault:
            await faults.replay(options.only[0])
        elif options.is_replay or not self._scenario.faults.chosen:
            await run_kills(self._session, trials, self._points, priorities)
        else:
            trials.deadline = _halfway_to(deadline)
            await run_kills(self._session, trials, self._points, priorities)
            trials.deadline = deadline
            await faults.run(self._points, priorities)
        self._notes += faults.notes

    def _priorities(self) -> Priorities:
        tool_calls = within_tool_calls(self._old.histories)
        if not self._options.history:
            return Priorities(within_tool_calls=tool_calls)
        logbook, name = Logbook(Database(self._options.history)), self._scenario.name
        return Priorities(logbook.witnesses(name), logbook.failed_points(name), tool_calls)

    async def _audit(self) -> Audit | None:
        """A drill that is to stop early leaves it out, unless the verdict depends on it."""
        session, options = self._session, self._options
        has_failed = options.fail_fast and any(phase.has_failed for phase in self._phases)
        is_late = time.monotonic() > session.deadline and not self._scenario.audit.gates
        if options.is_replay or not options.audit or has_failed or is_late or not self._comparator:
            return None
        swap = self._swaps.chart if self._swaps else None
        return await audit_with(session, self._comparator.expectation, swap, travels=False)

    def _results(self, audit: Audit | None) -> Results:
        session, swaps = self._session, self._swaps
        trials = tuple(each.result for phase in self._phases for each in phase.judgements)
        findings = tuple(finding for phase in self._phases for finding in self._findings(phase))
        doubts = summary.distinct(
            *self._doubts(), *(audit.doubts if audit else ()), stopped_by=self._stopped_by
        )
        left_out = tuple(title for phase in self._phases for title in phase.left_out)
        cold_because = session.cold_because or session.runner.cold_because
        verdict, reason = summary.verdict(findings, doubts, trials, audit)
        baselines, spending = self._old.histories, session.runner.spending
        notes = [*self._restart_notes(findings)]
        notes += [*trial_notes(baselines[0], trials, left_out, cold_because), *self._notes]
        notes += coverage_notes(self._scenario, baselines, trials)
        notes += cassette_notes(spending.recorded, self._options.out)
        if taken := sum(trial.name in session.earlier.taken for trial in trials):
            notes.append(f"This drill was continued, and took over {count(taken, 'trial')}.")
        masks = self._comparator.expectation.masks if self._comparator else []
        return Results(
            scenario=self._scenario.name,
            verdict=verdict,
            reason=reason,
            seed=self._options.seed,
            runtime=session.runner.runtime,
            warm=not (self._options.cold or cold_because),
            command=session.command,
            commit=self._commit,
            started=session.started,
            seconds=_seconds_since(self._opened),
            baselines=tuple(each.trial.name for each in (*baselines, *self._new.histories)),
            baseline_effects=len(baselines[0].effects),
            points=len(self._points),
            points_covered=len(points_tried(trials) & {each.point.name for each in self._points}),
            point_names=tuple(each.point.name for each in self._points),
            left_out=left_out,
            reach=self._reach(),
            resume_limit_seconds=round(session.limit_seconds, 1) if trials else None,
            findings=findings,
            doubts=doubts,
            notes=(*(swaps.notes if swaps else ()), *notes),
            masks=tuple(swaps.masks if swaps else masks),
            trials=trials,
            swap=swaps.chart if swaps else None,
            audit=audit,
            upstream_calls=spending.upstream_calls,
            sample=None if findings or not self._phases else self._sample(self._phases[0]),
        )

    def _reach(self) -> Reach:
        if not self._comparator:
            return Reach()
        judgements = (each for phase in self._phases for each in phase.judgements)
        return reach(
            self._comparator.expectation, (x for each in judgements for x in each.uncompared)
        )

    def _doubts(self) -> Iterator[Doubt]:
        yield from (*self._old.doubts, *self._new.doubts)
        if self._comparator:
            baselines = [*self._old.histories, *self._new.histories]
            yield from blind_spots(baselines, self._scenario)
            yield from () if self._points else [summary.NO_POINT]
            yield from self._comparator.expectation.doubts
        yield from self._swaps.doubts if self._swaps else ()
        for phase in self._phases:
            yield from phase.doubts
            yield from (doubt for each in phase.judgements for doubt in each.doubts)

    def _findings(self, phase: Trials) -> Iterator[Finding]:
        session = self._session
        for cases in group_by_cause(phase.judgements):
            history = session.folder.load_history(cases[0].trial.name)
            flaky = not phase.came_back.get(cases[0].damage.group, True)
            replay = replay_command(
                session.project, session.runner.runtime, self._options, history.trial
            )
            expectation = phase.comparator.expectation_for(history)
            finding = describe(cases, history, expectation, session.redact(replay), flaky)
            lines = excerpts(finding.source, session.project.folder, session.redact)
            yield finding.model_copy(update={"excerpts": lines})

    def _restart_notes(self, findings: Sequence[Finding]) -> Iterator[str]:
        """For each cause that did no damage, and so has no finding to explain it."""
        told: set[str | None] = {None, *(finding.cause for finding in findings)}
        for phase in self._phases:
            for trial in (each.result for each in phase.judgements):
                if trial.restart_cause not in told:
                    told.add(trial.restart_cause)
                    history = self._session.folder.load_history(trial.name)
                    yield restart_note(trial, history, phase.comparator.expectation_for(history))

    def _sample(self, kills: Trials) -> Evidence | None:
        passed = [each.result for each in kills.judgements if each.result.verdict == "pass"]
        telling = min(
            passed, key=lambda trial: not trial.kills[0].startswith("applied:"), default=None
        )
        if telling is None:
            return None
        history = self._session.folder.load_history(telling.name)
        return evidence(history, kills.comparator.expectation_for(history))


def nothing_yet(project: Project, options: Options, opened: datetime) -> Results:
    return Results(
        scenario=project.scenario.name,
        verdict=Verdict.INCONCLUSIVE,
        reason="",
        seed=options.seed,
        runtime=options.runtime,
        command=without_secrets(project.scenario.target.title, project),
        started=opened,
        reach=Reach(),
        seconds=_seconds_since(opened),
    )


def _seconds_since(moment: datetime) -> float:
    return round((datetime.now(UTC) - moment).total_seconds(), 2)
