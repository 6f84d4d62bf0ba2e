"""The one place where a verdict is made: of a drill, of an audit, and under a gate's policy.

Each is a pure function of what is stored, and each goes by `_weigh`.
"""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

from drillkit.common.wording import count, listing
from drillkit.records.audit import Audit
from drillkit.records.gate import Concern
from drillkit.records.progress import INTERRUPTED
from drillkit.records.results import Results, TrialResult
from drillkit.records.verdicts import Doubt, Verdict

R = TypeVar("R", Results, Audit)

_NO_KILL = "No kill landed, so nothing was tested."


def _weigh(damage: Sequence[Any], doubts: Sequence[Doubt], is_tested: bool) -> Verdict:
    """Damage outranks doubt, and nothing passes that was not tested."""
    if damage:
        return Verdict.FAIL
    return Verdict.PASS if is_tested and not doubts else Verdict.INCONCLUSIVE


def of_drill(results: Results) -> Results:
    findings, doubts, trials = results.findings, results.doubts, results.trials
    if any(doubt.code == INTERRUPTED for doubt in doubts):
        so_far = f", with {count(len(findings), 'finding')} so far" * bool(findings)
        reason = f"The drill was interrupted after {count(len(trials), 'trial')}{so_far}."
        return _decided(results, Verdict.INCONCLUSIVE, reason)
    forbidden = [x.title for x in results.audit.remarks if x.fails_gate] if results.audit else []
    match verdict := _weigh([*findings, *forbidden], doubts, results.count("pass") > 0):
        case Verdict.FAIL:
            audit = f"The audit found what the scenario forbids: {listing(forbidden)}."
            reasons = [_damage_in(results) if findings else audit, _stop(doubts)]
        case Verdict.INCONCLUSIVE:
            reasons = [_cannot_vouch("this pipeline", doubts)]
        case Verdict.PASS:
            reasons = [_passes_in(trials)]
    return _decided(results, verdict, *reasons, _restarts(trials))


def of_audit(audit: Audit) -> Audit:
    forbidden = [each for each in audit.remarks if each.fails_gate]
    found = count(len(audit.remarks), "remark") if audit.remarks else "No remark"
    found += " on what was audited" * bool(audit.gaps)
    match verdict := _weigh(forbidden, audit.doubts, audit.is_audited):
        case Verdict.FAIL:
            reason = f"{found}, of which the scenario forbids {len(forbidden)}."
        case Verdict.INCONCLUSIVE if audit.is_audited:
            reason = f"{found}, but the audit cannot vouch for this pipeline."
        case Verdict.INCONCLUSIVE:
            reason = f"The state was not audited: {audit.gaps[0].reason}."
        case Verdict.PASS:
            reason = found + (", and the scenario forbids none." if audit.remarks else ".")
    return _decided(audit, verdict, reason)


def under_policy(results: Results, concerns: Sequence[Concern]) -> tuple[Verdict, str]:
    """`concerns` are the drill's damage and the limits that it breaks, each with its excuse."""
    if not concerns:
        return results.verdict, results.reason
    failing, trials = [each.title for each in concerns if not each.excuse], results.trials
    # A failing drill has doubts of its own, which an excuse must not hide.
    match verdict := _weigh(failing, results.doubts, any(each.is_settled for each in trials)):
        case Verdict.FAIL:
            reason = f"It has {failing[0]}{f', and {len(failing) - 1} more' * bool(failing[1:])}."
        case Verdict.INCONCLUSIVE:
            reason = _cannot_vouch("the rest", results.doubts)
        case Verdict.PASS:
            excuses = " or ".join(sorted({each.excuse or "" for each in concerns}))
            titles = listing([each.title for each in concerns])
            reason = f"{count(len(trials), 'trial')} showed only what is {excuses}: {titles}."
    return verdict, f"{reason} {_restarts(trials)}".strip()


def _decided(record: R, verdict: Verdict, *reasons: str) -> R:
    return record.model_copy(update={"verdict": verdict, "reason": " ".join(filter(None, reasons))})


def _damage_in(results: Results) -> str:
    findings, trials = results.findings, results.trials
    causes = count(len(findings), "finding")
    if any(trial.swap for trial in trials):
        of_swap = sum(finding.blame == "swap" for finding in findings)
        causes += f", {len(findings) - of_swap} from the kill and {of_swap} from the swap"
    return f"{results.count('fail')} of {count(len(trials), 'trial')} showed damage: {causes}."


def _passes_in(trials: Sequence[TrialResult]) -> str:
    passed = [trial for trial in trials if trial.verdict == "pass"]
    has_restarts = any(trial.restart_cause for trial in trials)
    ended = "did no damage" if has_restarts else "ended as if there had been no kill"
    if swapped := sum(bool(trial.swap) for trial in passed):
        return (
            f"{count(len(passed) - swapped, 'trial')} {ended}, and "
            f"{swapped} with a swap did no damage that the scenario forbids."
        )
    return f"{count(len(passed), 'trial')} {ended}."


def _cannot_vouch(what: str, doubts: Sequence[Doubt]) -> str:
    if not doubts:
        return _NO_KILL
    codes = listing(list(dict.fromkeys(doubt.code for doubt in doubts)))
    return f"{_stop(doubts)} The drill cannot vouch for {what}: {codes}.".strip()


def _stop(doubts: Sequence[Doubt]) -> str:
    """The first sentence of the doubt that stopped the drill, if one did."""
    if not (doubts and doubts[0].stopped_the_drill):
        return ""
    sentence = re.split(r"[.:](?: (?=[A-Z])|$)", doubts[0].message)[0]
    return f"Stopped by {doubts[0].code}: {sentence}."


def _restarts(trials: Sequence[TrialResult]) -> str:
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
