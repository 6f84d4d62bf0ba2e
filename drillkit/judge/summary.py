"""From findings, doubts and trials to the drill's verdict."""

import re
from collections.abc import Sequence

from drillkit.records.audit import Audit
from drillkit.records.faults import Fault
from drillkit.records.history import Trial
from drillkit.records.results import Finding, TrialResult
from drillkit.records.swaps import Rate, boundary_in_words
from drillkit.records.verdicts import NO_KILL, Doubt, Verdict
from drillkit.records.wording import count, listing

_STOPPING = (
    *("baseline-failed", "leftover-checkpoint", "store-leaks", "probe-silent"),
    *("check-fails-unkilled", "baselines-differ"),
)
"""Beside one of these, any other doubt of the baselines would have let the drill go on."""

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


def distinct(*doubts: Doubt, stopped_by: Sequence[Doubt] = ()) -> tuple[Doubt, ...]:
    """Of those that may have stopped the drill, the one that did comes first."""
    by_message = {doubt.message: doubt for doubt in doubts}
    if not stopped_by:
        return tuple(by_message.values())
    first = min(stopped_by, key=lambda doubt: doubt.code not in _STOPPING)
    by_message.pop(first.message, None)
    return first.model_copy(update={"stopped_the_drill": True}), *by_message.values()


def cannot_vouch(what: str, doubts: Sequence[Doubt]) -> str:
    codes = listing(list(dict.fromkeys(doubt.code for doubt in doubts)))
    return f"{_stop(doubts)} The drill cannot vouch for {what}: {codes}.".strip()


def _stop(doubts: Sequence[Doubt]) -> str:
    """The first sentence of the doubt that stopped the drill, if one did."""
    if not (doubts and doubts[0].stopped_the_drill):
        return ""
    sentence = re.split(r"[.:](?: (?=[A-Z])|$)", doubts[0].message)[0]
    return f"Stopped by {doubts[0].code}: {sentence}."


def restarts(trials: Sequence[TrialResult]) -> str:
    """A sentence, or nothing if each trial resumed. A restart that a guard chose is meant."""
    restarted = [trial for trial in trials if trial.restart_cause]
    if not restarted:
        return ""
    most = {
        "node": max(trial.repeated_nodes for trial in restarted),
        "model call": max(trial.repeated_model_calls for trial in restarted),
        "token": max(trial.repeated_tokens for trial in restarted),
    }
    work = listing([count(number, noun) for noun, number in most.items() if number])
    repeated = f", and repeated {'up to ' * (len(restarted) > 1)}{work}" * bool(work)
    return f"{count(len(restarted), 'trial')} restarted instead of resuming{repeated}."


def verdict(
    findings: Sequence[Finding],
    doubts: Sequence[Doubt],
    trials: Sequence[TrialResult],
    audit: Audit | None = None,
) -> tuple[Verdict, str]:
    word, reason = _verdict(findings, doubts, trials, audit)
    stop = _stop(doubts) * (word is Verdict.FAIL)
    return word, " ".join(filter(None, (reason, stop, restarts(trials))))


def _verdict(
    findings: Sequence[Finding],
    doubts: Sequence[Doubt],
    trials: Sequence[TrialResult],
    audit: Audit | None,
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
        return Verdict.INCONCLUSIVE, cannot_vouch("this pipeline", doubts)
    passed = sum(trial.verdict == "pass" for trial in trials)
    if not passed:
        return Verdict.INCONCLUSIVE, NO_KILL
    has_restarts = any(trial.restart_cause for trial in trials)
    ended = "did no damage" if has_restarts else "ended as if there had been no kill"
    if swapped := sum(trial.verdict == "pass" and bool(trial.swap) for trial in trials):
        return Verdict.PASS, (
            f"{count(passed - swapped, 'trial')} {ended}, and "
            f"{swapped} with a swap did no damage that the scenario forbids."
        )
    return Verdict.PASS, f"{count(passed, 'trial')} {ended}."
