"""Gathers the notes of a drill's results."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from drillkit.common.wording import count
from drillkit.drill.judging.trials import Trials
from drillkit.drill.session import Session
from drillkit.drill.so_far import SoFar
from drillkit.judge.explain.notes import (
    cassette_notes,
    coverage_notes,
    restart_note,
    swap_notes,
    trial_notes,
    unmatched_in_the_folder,
    unmatched_notes,
)
from drillkit.records.results import Finding, Results
from drillkit.scenario.schema import Project
from drillkit.workspace.template import Selection


def notes_on(session: Session, so_far: SoFar, results: Results) -> Iterator[str]:
    scenario, trials, paths = session.project.scenario, results.trials, so_far.drilled
    baselines = [run for each in paths if each.comparator for run in each.baselines.histories]
    if results.swap and scenario.swap:
        names = {name for each in so_far.swaps for name in each.boundary_names}
        yield from swap_notes(results.swap, scenario.swap, names)
    yield from _restart_notes(session, [x for each in paths for x in each.rounds], results.findings)
    first = (baselines or paths[0].unkilled)[0]
    cold_because = session.runner.forking.ruled_out_because
    yield from trial_notes(first, trials, results.left_out, cold_because, bool(scenario.explore))
    yield from session.runner.forking.notes
    yield from (*(so_far.paths.notes if so_far.paths else ()), *so_far.notes)
    yield from session.project.notes
    # These are loaded only while an entry is left.
    killed = (session.folder.load_history(each.name) for each in trials if each.kills_landed)
    yield from unmatched_notes(scenario, itertools.chain(baselines, killed))
    yield from coverage_notes(scenario, baselines, trials)
    yield from cassette_notes(session.runner.spending.recorded, session.options.out)
    if taken := sum(trial.name in session.earlier.taken for trial in trials):
        yield f"This drill was continued, and took over {count(taken, 'trial')}."


def notes_on_the_folder(project: Project) -> list[str]:
    """To be taken when it has just been copied, since it is the user's to change afterwards."""
    with contextlib.suppress(OSError):
        return [unmatched_in_the_folder(*each) for each in Selection.of(project).unmatched()]
    return []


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
