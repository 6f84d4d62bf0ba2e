"""From findings, doubts and trials to the drill's verdict."""

from collections.abc import Iterator, Sequence

from drillkit.records.history import History, Trial
from drillkit.records.results import Doubt, Finding, TrialResult, Verdict
from drillkit.records.wording import count, listing

NO_POINT = Doubt(
    code="no-point",
    message="There is no point to kill at: the target ran no LangGraph graph and wrote to no "
    "stand-in.",
)


def never_reached(trial: Trial, tries: int) -> Doubt:
    message = (
        f"The target did not come to {trial.kills[0]} in {tries} tries, so no kill landed there."
    )
    return Doubt(code="never-reached", message=message)


def passing_hang(trial: TrialResult) -> Doubt:
    message = (
        f"The resume after a kill at {' then '.join(trial.kills)} ran out of time, but finished "
        "when it was tried again. The machine may have been too busy."
    )
    return Doubt(code="hang-not-confirmed", message=message)


def distinct(*doubts: Doubt) -> tuple[Doubt, ...]:
    return tuple({doubt.message: doubt for doubt in doubts}.values())


def verdict(
    findings: Sequence[Finding], doubts: Sequence[Doubt], trials: Sequence[TrialResult]
) -> tuple[Verdict, str]:
    if findings:
        failed = sum(trial.verdict == "fail" for trial in trials)
        causes = count(len(findings), "finding")
        return Verdict.FAIL, f"{failed} of {count(len(trials), 'trial')} showed damage: {causes}."
    if doubts:
        codes = listing(list(dict.fromkeys(doubt.code for doubt in doubts)))
        return Verdict.INCONCLUSIVE, f"The drill cannot vouch for this pipeline: {codes}."
    passed = sum(trial.verdict == "pass" for trial in trials)
    if not passed:
        return Verdict.INCONCLUSIVE, "No kill landed, so nothing was tested."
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
    if not baseline.last.tasks:
        yield "The target ran no LangGraph graph, so it was killed only at its requests."
    if skipped := [" then ".join(each.kills) for each in trials if each.verdict == "skipped"]:
        yield f"Not every run comes to these points, and they were skipped: {listing(skipped)}."
