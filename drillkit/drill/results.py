"""Adds up what the steps of a drill have brought, at its end or where it was stopped."""

from collections.abc import Iterator, Sequence

from drillkit.drill import verdict
from drillkit.drill.excerpts import excerpts
from drillkit.drill.notes import notes_on
from drillkit.drill.paths import DrilledPath
from drillkit.drill.replay_line import replay_line
from drillkit.drill.session import Session
from drillkit.drill.so_far import SoFar
from drillkit.judge.baseline.blind_spots import blind_spots
from drillkit.judge.doubts import distinct, on_paths
from drillkit.judge.explain.evidence import evidence
from drillkit.judge.explain.findings import describe, group_by_cause
from drillkit.judge.explain.reach import reach
from drillkit.records.paths import PathResult
from drillkit.records.reach import Reach
from drillkit.records.results import Evidence, Finding, Mask, Results, points_shared, points_tried
from drillkit.records.verdicts import UNDECIDED, Doubt
from drillkit.redact import without_secrets


def results_of(session: Session, so_far: SoFar, is_stopped: bool = False) -> Results:
    paths = so_far.drilled
    trials = tuple(each for path in paths for each in path.results)
    findings = tuple(_findings(paths))
    left_out = tuple(title for path in paths for each in path.rounds for title in each.left_out)
    point_names = tuple(each.name for path in paths for each in path.points)
    limits = [each.session.limit_seconds for each in paths if each.rounds]
    results = Results(
        **UNDECIDED,
        **session.heading,
        scenario=session.project.scenario.name,
        warm=session.runner.forking.is_on,
        commit=so_far.commit,
        seconds=so_far.seconds,
        baselines=tuple(each.trial.name for path in paths for each in path.unkilled),
        baseline_effects=sum(len(x.effects) for path in paths for x in path.unkilled[:1]),
        points=len(point_names),
        points_covered=len(
            {*points_tried(trials), *points_shared(trials)}.intersection(point_names)
        ),
        point_names=point_names,
        paths=tuple(map(_summary, paths)) if any(each.name for each in paths) else (),
        left_out=left_out,
        reach=_reach(so_far),
        resume_limit_seconds=round(max(limits), 1) if trials else None,
        findings=findings,
        doubts=_doubts(so_far),
        masks=tuple(dict.fromkeys(mask for each in paths for mask in _masks(each))),
        trials=trials,
        # Half a swap map would call boundaries safe too early.
        swap=None if is_stopped else so_far.swap_map,
        audit=so_far.audit,
        upstream_calls=session.runner.spending.upstream_calls,
        sample=None if findings else next(filter(None, map(_sample, paths)), None),
    )
    notes = tuple(dict.fromkeys(notes_on(session, so_far, results)))
    return verdict.of_drill(results.model_copy(update={"notes": notes}))


def results_when_stopped(so_far: SoFar) -> Results:
    for trials in (each for path in so_far.drilled for each in path.rounds):
        trials.review.set_aside_unchecked_damage()
    if so_far.session and so_far.drilled and so_far.drilled[0].unkilled:
        return results_of(so_far.session, so_far, is_stopped=True)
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


def _summary(path: DrilledPath) -> PathResult:
    own = path.session.path.model_dump()
    return PathResult(name=path.name, **own, adds=path.adds, points=len(path.points))


def _reach(so_far: SoFar) -> Reach:
    """A path that has points, and had no trial, is not reached."""
    known = [each for each in so_far.drilled if each.comparator]
    followed = [x for x in known if x.judgements or not (x.points or x.stopped_by)] or known
    expectations = [each.comparator.expectation for each in followed if each.comparator]
    uncompared = (x for each in so_far.judgements for x in each.uncompared)
    tried = {each.name for each in followed}
    untried = (x for each in known if each.name not in tried for x in each.baselines.histories)
    return reach(expectations, uncompared, untried) if expectations else Reach()


def _masks(path: DrilledPath) -> list[Mask]:
    if path.swaps:
        return path.swaps.masks
    return path.comparator.expectation.masks if path.comparator else []


def _doubts(so_far: SoFar) -> tuple[Doubt, ...]:
    paths = so_far.drilled
    doubts = on_paths({each.name: list(_doubts_of(each)) for each in paths})
    if baselines := [run for each in paths if each.comparator for run in each.unkilled]:
        doubts += blind_spots(baselines, so_far.project.scenario)
    said = {each.message for path in paths for each in _doubts_of(path)}
    doubts += [x for x in (so_far.paths.doubts if so_far.paths else ()) if x.message not in said]
    doubts += [*so_far.doubts, *(so_far.audit.doubts if so_far.audit else ())]
    stops = {each.name: each.stopped_by for each in paths}
    return distinct(*doubts, stopped_by=on_paths(stops) if all(stops.values()) else ())


def _doubts_of(path: DrilledPath) -> Iterator[Doubt]:
    yield from (doubt for side in path.sides for doubt in side.doubts)
    yield from path.stopped_by
    yield from path.comparator.expectation.doubts if path.comparator else ()
    yield from path.swaps.doubts if path.swaps else ()
    for trials in path.rounds:
        yield from trials.doubts
        yield from (doubt for each in trials.judgements for doubt in each.doubts)


def _findings(paths: Sequence[DrilledPath]) -> Iterator[Finding]:
    """One cause is one finding, on however many paths. Those of the swaps come last."""
    sessions = {each.name: each.session for each in paths}
    kills = {each.name: each.kills for each in paths if each.kills}
    for rounds in (kills, {each.name: each.swaps.trials for each in paths if each.swaps}):
        for cases in group_by_cause(x for each in rounds.values() for x in each.judgements):
            trials, session = rounds[cases[0].trial.path], sessions[cases[0].trial.path]
            history = session.folder.load_history(cases[0].trial.name)
            expectation = trials.comparator.expectation_for(history)
            damaged = {case.trial.path for case in cases}
            flaky = all(rounds[each].review.is_flaky(cases[0].damage.group) for each in damaged)
            replay = replay_line(session, history.trial)
            finding = describe(cases, history, expectation, replay, flaky)
            lines = excerpts(finding.source, session.project.folder, session.redactor.source)
            inputs = [y.path.input for x, y in sessions.items() if x in damaged and y.path.input]
            more = {"excerpts": lines, "inputs": tuple(dict.fromkeys(inputs))}
            yield finding.model_copy(update=more)


def _sample(path: DrilledPath) -> Evidence | None:
    if not (kills := path.kills):
        return None
    passed = [each.result for each in kills.judgements if each.result.verdict == "pass"]
    telling = min(passed, key=lambda x: not x.kills[0].startswith("applied:"), default=None)
    if telling is None:
        return None
    history = path.session.folder.load_history(telling.name)
    return evidence(history, kills.comparator.expectation_for(history))
