"""From findings, doubts and trials to the drill's verdict."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from drillkit.records.audit import Audit
from drillkit.records.calls import BUILT_IN
from drillkit.records.faults import Fault
from drillkit.records.history import History, Trial
from drillkit.records.points import node_of
from drillkit.records.results import Finding, TrialResult
from drillkit.records.swaps import Grade, Rate, SwapMap, boundary_in_words
from drillkit.records.verdicts import Doubt, Verdict
from drillkit.records.wording import count, listing
from drillkit.scenario.schema import Scenario

NO_POINT = Doubt(
    code="no-point",
    message="There is no point to kill at: the target ran no step that drillkit can see, and "
    "wrote to no stand-in.",
)


NO_SWAP = Doubt(code="no-swap", message="No swap landed, so the swap was not tested.")


def never_reached(trial: Trial, tries: int) -> Doubt:
    message = f"The target did not come to {trial.title} in {tries} tries, so nothing landed there."
    return Doubt(code="never-reached", message=message)


def fault_untested(fault: Fault, points: Sequence[object]) -> Doubt:
    why = "it struck in no trial" if points else "the target has no point at which it can strike"
    return Doubt(code="fault-untested", message=f"The scenario asks for {fault}, but {why}.")


def fault_left_out(fault: Fault, points: int) -> str:
    return f"{fault} was not tried at {count(points, 'point')} where a plain kill does damage."


def passing_hang(trial: TrialResult) -> Doubt:
    message = (
        f"The run after {trial.title} ran out of time, but finished when it was tried again. "
        "The machine may have been too busy."
    )
    return Doubt(code="hang-not-confirmed", message=message)


def noise_unclear(boundary: str, control: Rate, swap: Rate) -> Doubt:
    message = (
        f"Runs that were swapped {boundary_in_words(boundary)} diverged in {swap}, and runs with "
        f"no swap in {control}. That does not tell the swap from the model's own noise; "
        f"try --repeat {max(10, 3 * swap.runs)}."
    )
    return Doubt(code="noise-unclear", message=message)


def distinct(*doubts: Doubt) -> tuple[Doubt, ...]:
    return tuple({doubt.message: doubt for doubt in doubts}.values())


def verdict(
    findings: Sequence[Finding],
    doubts: Sequence[Doubt],
    trials: Sequence[TrialResult],
    audit: Audit | None = None,
) -> tuple[Verdict, str]:
    if findings:
        failed = sum(trial.verdict == "fail" for trial in trials)
        causes = count(len(findings), "finding")
        if any(trial.swap for trial in trials):
            of_swap = sum(finding.blame == "swap" for finding in findings)
            causes += f", {len(findings) - of_swap} from the kill and {of_swap} from the swap"
        return Verdict.FAIL, f"{failed} of {count(len(trials), 'trial')} showed damage: {causes}."
    if forbidden := [each.title for each in audit.remarks if each.fails_gate] if audit else []:
        return Verdict.FAIL, f"The audit found what the scenario forbids: {listing(forbidden)}."
    if doubts:
        codes = listing(list(dict.fromkeys(doubt.code for doubt in doubts)))
        return Verdict.INCONCLUSIVE, f"The drill cannot vouch for this pipeline: {codes}."
    passed = sum(trial.verdict == "pass" for trial in trials)
    if not passed:
        return Verdict.INCONCLUSIVE, "No kill landed, so nothing was tested."
    if swapped := sum(trial.verdict == "pass" and bool(trial.swap) for trial in trials):
        return Verdict.PASS, (
            f"{count(passed - swapped, 'trial')} ended as if there had been no kill, and "
            f"{swapped} with a swap did no damage that the scenario forbids."
        )
    return Verdict.PASS, f"{count(passed, 'trial')} ended as if there had been no kill."


def notes(
    baseline: History,
    trials: Sequence[TrialResult],
    left_out: Sequence[str],
    cold_because: str | None,
) -> Iterator[str]:
    """What a reader must know to weigh the verdict."""
    if left_out:
        trials_left = count(len(left_out), "trial")
        yield f"The drill stopped early and left out {trials_left}: {listing(left_out)}."
    if not trials:
        return
    if cold_because:
        yield f"Lives ran cold, which is slower, because {cold_because}."
    if not baseline.effects:
        yield (
            "No side effect was seen, so this verdict covers only the output and the final "
            "state. Declare services in a scenario to have effects checked."
        )
    if any(run.saver is None for run in baseline.last.runs):
        yield "A graph has no checkpointer, so it starts over after each kill."
    if any(call.model == BUILT_IN for call in baseline.calls):
        yield (
            "The built-in stand-in answered for the model, so this verdict covers the path that "
            "its answers took. Name a model under `models:` to take another."
        )
    if not baseline.last.tasks:
        yield (
            "Coverage is at the wire only: no step of the target was seen, so it was killed only "
            "at its requests, and only its effects and its output were compared."
        )
    if any(each.fault is Fault.RANDOM and each.verdict == "fail" for each in trials):
        yield "A kill at a random moment is aimed by the clock, so its replay is approximate."
    skipped = [each for each in trials if each.verdict == "skipped"]
    if titles := [each.title for each in skipped if each.fault is not Fault.TWINS]:
        yield f"Not every run comes to these points, and they were skipped: {listing(titles)}."
    if titles := [each.title for each in skipped if each.fault is Fault.TWINS]:
        yield f"No two lives had the job at once, so these were skipped: {listing(titles)}."


def coverage_notes(
    scenario: Scenario, baselines: Sequence[History], trials: Sequence[TrialResult]
) -> Iterator[str]:
    """What the verdict does not cover."""
    if not trials:
        return
    if scenario.target.graph:
        yield (
            "drillkit supplied the checkpointer, the Store and the resume. This verdict covers the "
            "graph, and not your own code for resuming it."
        )
    if tools := sorted({x for each in trials for x in each.repeated_tools} - scenario.tools.keys()):
        yield (
            f"After a kill, {listing(tools)} ran again with no effect that the drill could see. "
            "Mark each under `tools:` as an effect or as read-only."
        )
    apis = {name: spec for name, spec in scenario.services.items() if spec.kind == "http"}
    trusted = [name for name, mark in scenario.tools.items() if mark != "effect"]
    trusted += [name + x.path for name, spec in apis.items() for x in spec.routes if x.read]
    if trusted:
        yield f"The scenario's word is taken that {listing(trusted, 12)} can safely run twice."
    if scenario.target.server and baselines[0].last.result is None:
        yield "No reply of the server was compared. Name one under `server.outcome`."
    if asked_again := [each.title for each in trials if each.repeated_approvals]:
        yield (
            "The server asked again for an approval that it had accepted, after a kill at "
            f"{listing(asked_again)}. Store an answer before accepting it."
        )
    lives = [each.last for each in baselines]
    ran = {node_of(task.name) for life in lives for task in life.tasks}
    if idle := sorted({x for life in lives for run in life.runs for x in run.nodes} - ran):
        yield f"This input does not lead to {listing(idle)}, which went untested."
    behind = {spec.forward_to for spec in apis.values()}
    if names := [
        x for x, y in scenario.services.items() if y.kind == "container" and x not in behind
    ]:
        yield f"What was written to {listing(names)} was not compared."


def swap_notes(swap: SwapMap, changes_build: bool) -> Iterator[str]:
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
    if changes_build:
        yield "A new build cannot take over a running process, so there were no hot swaps."


def cassette_notes(recorded: Mapping[Path, int], out: Path) -> Iterator[str]:
    for file, answers in recorded.items():
        advice = " To replay them in later drills, copy it beside the scenario and name it under "
        advice = (advice + "`cassette:`.") * file.is_relative_to(out)
        yield f"{count(answers, 'upstream answer')} went into {file}.{advice}"
