"""Adds up what the steps of a drill have brought, at its end or where it was stopped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from drillkit.common.wording import count
from drillkit.drill import verdict
from drillkit.drill.commit import commit_of
from drillkit.drill.excerpts import excerpts
from drillkit.drill.judging.kill_comparator import KillComparator
from drillkit.drill.judging.trials import Trials
from drillkit.drill.replay_line import replay_line
from drillkit.drill.session import Session
from drillkit.drill.steps.baselines import Baselines
from drillkit.drill.steps.swaps import Swaps
from drillkit.judge.baseline.blind_spots import blind_spots
from drillkit.judge.doubts import NO_POINT, distinct
from drillkit.judge.explain.evidence import evidence
from drillkit.judge.explain.findings import describe, group_by_cause
from drillkit.judge.explain.notes import cassette_notes, coverage_notes, restart_note, trial_notes
from drillkit.judge.explain.reach import reach
from drillkit.judge.judgement import Judgement
from drillkit.options import Options
from drillkit.plan.points import Candidate
from drillkit.records.audit import Audit
from drillkit.records.reach import Reach
from drillkit.records.results import Evidence, Finding, Results, TrialResult, points_tried
from drillkit.records.verdicts import UNDECIDED, Doubt
from drillkit.redact import without_secrets
from drillkit.scenario.schema import Project


@dataclass
class SoFar:
    """Each step of a drill fills in its part."""

    project: Project
    options: Options
    opened: datetime = field(default_factory=lambda: datetime.now(UTC))
    commit: str = field(init=False)
    session: Session | None = None
    sides: list[Baselines] = field(default_factory=list)
    """The baselines; and after them, for a swap, those of the new side."""
    comparator: KillComparator | None = None
    points: list[Candidate] = field(default_factory=list)
    rounds: list[Trials] = field(default_factory=list)
    """The kills and faults; and after them the swaps."""
    swaps: Swaps | None = None
    audit: Audit | None = None
    notes: list[str] = field(default_factory=list)
    stopped_by: Sequence[Doubt] = ()

    def __post_init__(self) -> None:
        self.commit = commit_of(self.project.folder)

    @property
    def judgements(self) -> list[Judgement]:
        return [each for trials in self.rounds for each in trials.judgements]

    @property
    def seconds(self) -> float:
        return round((datetime.now(UTC) - self.opened).total_seconds(), 2)


def results_of(session: Session, so_far: SoFar) -> Results:
    swaps, comparator, audit = so_far.swaps, so_far.comparator, so_far.audit
    trials = tuple(each.result for each in so_far.judgements)
    findings = tuple(finding for each in so_far.rounds for finding in _findings(session, each))
    left_out = tuple(title for each in so_far.rounds for title in each.left_out)
    point_names = tuple(each.point.name for each in so_far.points)
    uncompared = (x for each in so_far.judgements for x in each.uncompared)
    results = Results(
        **UNDECIDED,
        **session.heading,
        scenario=session.project.scenario.name,
        warm=session.runner.forking.is_on,
        commit=so_far.commit,
        seconds=so_far.seconds,
        baselines=tuple(each.trial.name for side in so_far.sides for each in side.histories),
        baseline_effects=len(so_far.sides[0].histories[0].effects),
        points=len(point_names),
        points_covered=len(points_tried(trials).intersection(point_names)),
        point_names=point_names,
        left_out=left_out,
        reach=reach(comparator.expectation, uncompared) if comparator else Reach(),
        resume_limit_seconds=round(session.limit_seconds, 1) if trials else None,
        findings=findings,
        doubts=distinct(*_doubts(so_far), stopped_by=so_far.stopped_by),
        notes=tuple(_notes(session, so_far, trials, findings, left_out)),
        masks=tuple(swaps.masks if swaps else comparator.expectation.masks if comparator else ()),
        trials=trials,
        swap=swaps.chart if swaps else None,
        audit=audit,
        upstream_calls=session.runner.spending.upstream_calls,
        sample=_sample(session, so_far.rounds[0]) if so_far.rounds and not findings else None,
    )
    return verdict.of_drill(results)


def results_when_stopped(so_far: SoFar) -> Results:
    so_far.swaps = None  # Half a swap map would call boundaries safe too early.
    for trials in so_far.rounds:
        trials.set_aside_unchecked_damage()
    if so_far.session and so_far.sides and so_far.sides[0].histories:
        return results_of(so_far.session, so_far)
    project = so_far.project
    return Results(
        **UNDECIDED,
        scenario=project.scenario.name,
        seed=so_far.options.seed,
        runtime=so_far.options.runtime,
        command=without_secrets(project.scenario.target.title, project),
        started=so_far.opened,
        reach=Reach(),
        seconds=so_far.seconds,
    )


def _doubts(so_far: SoFar) -> Iterator[Doubt]:
    yield from (doubt for side in so_far.sides for doubt in side.doubts)
    if so_far.comparator:
        baselines = [each for side in so_far.sides for each in side.histories]
        yield from blind_spots(baselines, so_far.project.scenario)
        yield from () if so_far.points else [NO_POINT]
        yield from so_far.comparator.expectation.doubts
    yield from so_far.swaps.doubts if so_far.swaps else ()
    for trials in so_far.rounds:
        yield from trials.doubts
        yield from (doubt for each in trials.judgements for doubt in each.doubts)
    yield from so_far.audit.doubts if so_far.audit else ()


def _findings(session: Session, trials: Trials) -> Iterator[Finding]:
    for cases in group_by_cause(trials.judgements):
        history = session.folder.load_history(cases[0].trial.name)
        flaky = not trials.came_back.get(cases[0].damage.group, True)
        expectation = trials.comparator.expectation_for(history)
        finding = describe(cases, history, expectation, replay_line(session, history.trial), flaky)
        lines = excerpts(finding.source, session.project.folder, session.redactor.source)
        yield finding.model_copy(update={"excerpts": lines})


def _notes(
    session: Session,
    so_far: SoFar,
    trials: Sequence[TrialResult],
    findings: Sequence[Finding],
    left_out: Sequence[str],
) -> Iterator[str]:
    baselines = so_far.sides[0].histories
    yield from so_far.swaps.notes if so_far.swaps else ()
    yield from _restart_notes(session, so_far.rounds, findings)
    yield from trial_notes(baselines[0], trials, left_out, session.runner.forking.ruled_out_because)
    yield from so_far.notes
    yield from coverage_notes(session.project.scenario, baselines, trials)
    yield from cassette_notes(session.runner.spending.recorded, session.options.out)
    if taken := sum(trial.name in session.earlier.taken for trial in trials):
        yield f"This drill was continued, and took over {count(taken, 'trial')}."


def _restart_notes(
    session: Session, rounds: Sequence[Trials], findings: Sequence[Finding]
) -> Iterator[str]:
    """For each cause that did no damage, and so has no finding to explain it."""
    told: set[str | None] = {None, *(finding.cause for finding in findings)}
    for trials in rounds:
        for trial in (each.result for each in trials.judgements):
            if trial.restart_cause not in told:
                told.add(trial.restart_cause)
                history = session.folder.load_history(trial.name)
                yield restart_note(trial, history, trials.comparator.expectation_for(history))


def _sample(session: Session, kills: Trials) -> Evidence | None:
    passed = [each.result for each in kills.judgements if each.result.verdict == "pass"]
    telling = min(passed, key=lambda x: not x.kills[0].startswith("applied:"), default=None)
    if telling is None:
        return None
    history = session.folder.load_history(telling.name)
    return evidence(history, kills.comparator.expectation_for(history))
