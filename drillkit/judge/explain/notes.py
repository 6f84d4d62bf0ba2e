"""What a reader must know to weigh a verdict."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from drillkit.common.wording import count, listing
from drillkit.frameworks import framework_named
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.explain.advice import on_restarting
from drillkit.judge.explain.causes import Cause
from drillkit.judge.explain.circumstances import Circumstances
from drillkit.judge.explain.tools import mcp_notes, tool_notes
from drillkit.judge.guesses import guess_notes
from drillkit.judge.normalize.view import OUTPUT, PRINTED, STATE
from drillkit.records.attempts import WORKSPACE
from drillkit.records.calls import BUILT_IN
from drillkit.records.history import History
from drillkit.records.points import AT_RANDOM
from drillkit.records.results import TrialResult
from drillkit.records.swaps import Grade, SwapMap
from drillkit.scenario.keys.swap import Swap
from drillkit.scenario.schema import RESERVED_NAMES, Scenario


def fault_left_out(fault: str, points: int) -> str:
    return f"{fault} was not tried at {count(points, 'point')} where a plain kill does damage."


def restart_note(trial: TrialResult, history: History, expectation: Expectation) -> str:
    why, fix = on_restarting(Cause(trial.restart_cause or ""), Circumstances(history, expectation))
    return f"After {trial.title}: {why} {fix}"


def trial_notes(
    baseline: History,
    trials: Sequence[TrialResult],
    left_out: Sequence[str],
    cold_because: str | None,
    explores: bool,
) -> Iterator[str]:
    if left_out:
        trials_left = count(len(left_out), "trial")
        yield f"The drill stopped early and left out {trials_left}: {listing(left_out)}."
    if not trials:
        return
    if cold_because:
        yield f"Lives ran cold, which is slower, because {cold_because}."
    is_told = any(each.restart_cause == Cause.NO_CHECKPOINTER for each in trials)
    if not is_told and any(run.saver is None for run in baseline.last.runs):
        has_turns = framework_named(baseline.last.framework).has_turns
        lack = "An agent has no stored session" if has_turns else "A graph has no checkpointer"
        yield f"{lack}, so it starts over after each kill."
    if not explores and any(call.model == BUILT_IN for call in baseline.calls):
        yield (
            "The built-in stand-in answered for the model, so this verdict covers the path that "
            "its answers took. Add `explore: true` to steer it down others."
        )
    if not baseline.last.tasks:
        yield (
            "Coverage is at the wire only: no step of the target was seen, so it was killed only "
            "at its requests, and only its effects and its output were compared."
        )
    if any(each.fault == AT_RANDOM and each.verdict == "fail" for each in trials):
        yield "A kill at a random moment is aimed by the clock, so its replay is approximate."
    skipped = [each for each in trials if each.verdict == "skipped"]
    for why in sorted({each.skipped_because for each in skipped}):
        titles = listing([each.title for each in skipped if each.skipped_because == why])
        missed = "Not every run comes to these points, and they"
        yield f"{f'{why}, so these' if why else missed} were skipped: {titles}."


def coverage_notes(
    scenario: Scenario, baselines: Sequence[History], trials: Sequence[TrialResult]
) -> Iterator[str]:
    """What the verdict does not cover."""
    if not trials:
        return
    if not any(each.effects for each in baselines):
        yield _no_effect(scenario)
    if scenario.target.graph:
        yield (
            "drillkit supplied the checkpointer, the Store and the resume. This verdict covers the "
            "graph, and not your own code for resuming it."
        )
    yield from tool_notes(scenario, baselines)
    yield from mcp_notes(scenario, baselines)
    if tools := sorted({x for each in trials for x in each.repeated_tools} - scenario.tools.keys()):
        yield (
            f"After a kill, {listing(tools)} ran again with no effect that the drill could see. "
            "Mark each under `tools:` as an effect or as read-only."
        )
    trusted = [name for name, tool in scenario.tools.items() if tool.mark != "effect"]
    trusted += [name + x for name, spec in scenario.services.items() for x in spec.declared_reads]
    if trusted:
        yield f"The scenario's word is taken that {listing(trusted, 12)} can safely run twice."
    yield from guess_notes(scenario)
    for name, spec in scenario.services.items():
        yield from spec.notes(name, baselines)
    if scenario.target.requests and baselines[0].last.result is None:
        yield "No reply of the server was compared. Name one under `server.outcome`."
    if asked_again := [each.title for each in trials if each.repeated_approvals]:
        yield (
            "The server asked again for an approval that it had accepted, after a kill at "
            f"{listing(asked_again)}. Store an answer before accepting it."
        )


def _no_effect(scenario: Scenario) -> str:
    note = "No side effect was seen, so this verdict covers only the output and the final state."
    if watched := [name for name, spec in scenario.services.items() if spec.is_observed]:
        return f"{note} The baselines had no effect on {listing(watched)}."
    if scenario.services:
        return f"{note} What is written to {listing([*scenario.services])} is not compared."
    return f"{note} Declare services in a scenario to have effects checked."


def unmatched_in_the_folder(key: str, pattern: str) -> str:
    return f"target.{key} names {pattern}, which matches nothing in the folders that are copied."


def unmatched_notes(scenario: Scenario, runs: Iterable[History]) -> Iterator[str]:
    """An entry that matches nothing is most often misspelt."""
    left: Sequence[tuple[str, str]] | None = None
    for run in runs:
        if not (left := [each for each in run.unmatched if left is None or each in left]):
            break
    for key, pattern in left or ():
        yield f"{key} names {pattern}, which matched nothing in any run."
    subjects = {*scenario.services, *RESERVED_NAMES, OUTPUT, PRINTED, STATE, WORKSPACE}
    for key, places in scenario.compare:
        for place in places:
            if "*" not in (first := re.split("[/:]", place)[0]) and first not in subjects:
                yield (
                    f"compare.{key} names {place}, which matches nothing: a place begins with a "
                    "service, output or state, as in output:elapsed."
                )


def swap_notes(swap: SwapMap, keys: Swap, boundary_names: Collection[str]) -> Iterator[str]:
    by_grade = {
        Grade.REVIEW: "Review the swap {}: the run may end on the new side's decisions or wording.",
        Grade.REFUSED: "The target declines a swap {}, so such runs stay unfinished.",
        Grade.UNKNOWN: "The drill does not vouch for a swap {}.",
    }
    for grade, note in by_grade.items():
        if titles := [
            x.title for x in swap.boundaries if x.grade is grade and not x.declared_unsafe
        ]:
            yield note.format(listing(titles))
    if titles := [each.title for each in swap.boundaries if each.restarted]:
        yield f"The guard restarts a run that is swapped {listing(titles)}."
    if titles := [each.title for each in swap.boundaries if each.declared_unsafe]:
        yield f"The scenario declares a swap {listing(titles)} unsafe, so damage there is let pass."
    if titles := [each.title for each in swap.boundaries if each.hot and not each.was_resumed]:
        yield f"No kill was resumed {listing(titles)}, so the contract does not vouch for that."
    if swap.old == swap.new:
        yield (
            "The contract's fingerprints are the same on both sides. To tell them apart, name "
            "the builds under swap.builds."
        )
    if keys.changes_build:
        yield "A new build cannot take over a running process, so there were no hot swaps."
    if unknown := [name for name in keys.unsafe if name not in boundary_names]:
        yield f"swap.unsafe names {listing(unknown)}, which is no boundary."


def cassette_notes(recorded: Mapping[Path, int], out: Path) -> Iterator[str]:
    for file, answers in recorded.items():
        advice = " To replay them in later drills, copy it beside the scenario and name it under "
        advice = (advice + "`cassette:`.") * file.is_relative_to(out)
        yield f"{count(answers, 'upstream answer')} went into {file}.{advice}"
