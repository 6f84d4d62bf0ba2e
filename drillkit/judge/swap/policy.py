"""From the grade of a swapped run to its verdict: whose damage it is, and what is allowed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from drillkit.judge.explain.causes import Cause
from drillkit.judge.judgement import Damage, Judgement, conclude
from drillkit.judge.swap.examine import Grading
from drillkit.records.history import History
from drillkit.records.points import in_first_round, node_of
from drillkit.records.results import Kind
from drillkit.records.swaps import Grade
from drillkit.scenario.keys.swap import Swap

_NOISE_COULD_CAUSE = (Cause.MIXED_STATE, Cause.OLD_STATE)


@dataclass(frozen=True)
class Setting:
    """What bears on a swapped trial besides its own history."""

    boundary: str
    is_declared_unsafe: bool
    control: Sequence[Damage]
    """What the same kill did with no swap."""
    of_kills: Collection[Damage]
    """What any kill did with no swap."""
    may_be_noise: bool
    """A model samples, and the rates have not laid this boundary's divergence on the swap."""
    in_migration: bool = False


def names_of(tasks: Sequence[str]) -> set[str]:
    """The names by which a scenario can declare the boundary before these tasks."""
    return {name for x in tasks for name in (x, in_first_round(x), node_of(x)) if name}


def settle(
    history: History, baseline: History, grading: Grading, swap: Swap, setting: Setting
) -> Judgement:
    grade, reason = grading.grade, grading.reason
    damage = [each for each in grading.damage if not _is_the_kills(each, setting)]
    has_failed = bool(grading.damage and not damage)
    if has_failed:
        reason = f"The kill does damage with no swap too. {reason}"
    if setting.may_be_noise and damage and all(x.cause in _NOISE_COULD_CAUSE for x in damage):
        damage, grade = [], Grade.REVIEW
        reason = f"This may be the model's own noise. {reason}"
    if swap.strict and grade is Grade.REVIEW:
        node = grading.departure.node if grading.departure else None
        what = "The swapped run does not end as the old side's does."
        damage = [Damage(Kind.SWAP_DRIFT, Cause.NEEDS_REVIEW, node, "", what, "swap")]
    if setting.in_migration:
        damage = [_while_migrating(each) for each in damage]
    judgement = conclude(
        history, baseline, [] if setting.is_declared_unsafe else damage, grading.doubts
    )
    verdict = judgement.result.verdict
    facts = {
        "swap": history.trial.swap,
        "boundary": setting.boundary,
        "grade": grade,
        "verdict": "fail"
        if has_failed
        else "skipped"
        if not grade and verdict == "pass"
        else verdict,
    }
    return replace(
        judgement,
        result=judgement.result.model_copy(update=facts),
        reason=reason,
        departure=grading.departure,
        suspected=grading.suspected,
        is_suspect=grading.grade is Grade.RESTART and grade is Grade.REVIEW,
    )


def _is_the_kills(damage: Damage, setting: Setting) -> bool:
    if setting.control and damage.kind in (Kind.SWAP_DRIFT, Kind.REORDERED_EFFECT):
        return True
    same = (damage.kind, damage.node, damage.subject)
    return any(same == (each.kind, each.node, each.subject) for each in setting.of_kills)


def _while_migrating(damage: Damage) -> Damage:
    """The same swap went well without the second kill."""
    is_vague = damage.cause in _NOISE_COULD_CAUSE
    return replace(damage, cause=Cause.HALF_MIGRATED) if is_vague else damage
