"""Grades one swapped run."""

import math
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace

from drillkit.common.wording import times
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.baseline.health import (
    blind_read_doubt,
    is_unanswered,
    life_doubts,
    unkilled_doubt,
)
from drillkit.judge.compare.damage import across_lives
from drillkit.judge.compare.endings import bad_ending, failed_checks
from drillkit.judge.compare.pairs import compare
from drillkit.judge.explain import diagnosis
from drillkit.judge.explain.causes import Cause
from drillkit.judge.guesses import set_apart
from drillkit.judge.judgement import Damage
from drillkit.judge.normalize.view import Subject
from drillkit.judge.swap import counts
from drillkit.judge.swap.decisions import Scales, parsed_json
from drillkit.judge.swap.departure import departure
from drillkit.judge.swap.drift import first_stray, stray_effect
from drillkit.judge.swap.prose import Prose
from drillkit.judge.swap.sides import Sides
from drillkit.records.calls import ModelCall
from drillkit.records.history import Ending, History, Life
from drillkit.records.points import node_of
from drillkit.records.results import Kind
from drillkit.records.swaps import Departure, Grade
from drillkit.records.verdicts import Doubt
from drillkit.scenario.keys.swap import Refusal

_ARBITRARY = Doubt(
    code="arbitrary-answer",
    message="A swapped run diverged after the built-in stand-in had to decide on a thread that "
    "neither side produces alone. Give the model a script or an upstream to tell what follows.",
)


@dataclass(frozen=True)
class Grading:
    grade: Grade | None
    """None where the run did not come to its swap or kill."""
    reason: str = ""
    damage: list[Damage] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    departure: Departure | None = None
    suspected: list[Damage] = field(default_factory=list)


def examine(history: History, sides: Sides, confirmed: Container[str] = ()) -> Grading:
    doubts = list(life_doubts(history, sides.scenario))
    if is_unanswered(history):
        return Grading(Grade.UNKNOWN, "A request to a model got no answer.", doubts=doubts)
    trial, begun = history.trial, {task.name for task in history.last.tasks}
    if history.last.ending is Ending.KILL_MISSED or (trial.kills and not history.kills_landed):
        doubts += filter(None, [unkilled_doubt(history)])
        return Grading(None, doubts=doubts)
    if trial.hot_at and begun.isdisjoint(trial.hot_at):
        return Grading(None, doubts=doubts)
    examiner = _Examiner(history, sides, confirmed)
    grade, reason, damage = examiner.grade()
    damage, guessed = set_apart(damage, history, sides.scenario)
    reason = damage[0].what if guessed and damage else reason
    if (doubts := doubts + examiner.doubts + guessed) and not damage:
        grade, reason = Grade.UNKNOWN, doubts[0].message
    damage = [replace(each, blame="swap") for each in damage]
    old, new = (sides.run_on(is_new, trial.draw) for is_new in (False, True))
    has_left = grade in (Grade.REVIEW, Grade.RESTART)
    left_at = departure(examiner.run, old, new) if has_left else None
    return Grading(grade, reason, damage, doubts, left_at, examiner.suspected)


class _Examiner:
    def __init__(self, history: History, sides: Sides, confirmed: Container[str]) -> None:
        assert sides.scenario.swap
        self._history, self._sides, self._swap = history, sides, sides.scenario.swap
        self.run = sides.read(history)
        prose = Prose(self.run.written(), self._swap.tolerance, self.run.written("built-in"))
        self._scales = Scales(prose, self._swap.exact)
        self._restart = diagnosis.restart_cause(history, sides.old.baseline)
        self._confirmed = confirmed
        self.doubts: list[Doubt] = []
        self.suspected: list[Damage] = []

    def grade(self) -> tuple[Grade, str, list[Damage]]:
        damage = list(self._surplus())
        beside = [(run, compare(run.view, self.run.view)) for run in self._sides.alone]

        def drift_before(time: float) -> list[Damage]:
            stray = stray_effect(self.run, beside, self._scales, time)
            drift = [Damage(Kind.SWAP_DRIFT, Cause.MIXED_STATE, *stray)] if stray else []
            return [each.put_down_to(self._restart) for each in drift]

        if not damage and self._is_refusal():
            if damage := drift_before(math.inf):
                return Grade.RESTART, damage[0].what, damage
            return Grade.REFUSED, "The target declined to carry on.", []
        if ending := bad_ending(self._history, self._restart):
            causes = {Cause.ERROR: Cause.OLD_STATE, Cause.KEY_CONFLICT: Cause.REDECIDED}
            damage.append(replace(ending, cause=causes.get(ending.cause, ending.cause)))
        damage += failed_checks(self._history)
        late = [self._disorder(side) for side in (self._sides.old, self._sides.new)]
        broken = self._broken_claims()
        if not (damage or late[0] or broken) and any(
            not run.is_new and not comparison.unequal and self.run.tool_texts <= run.tool_texts
            for run, comparison in beside
        ):
            return Grade.SAFE, "Every decision is the old side's.", []
        if not damage and not self.doubts:
            damage = list(self._shortfall())
            stray = first_stray(self.run, beside, self._scales)
            # A loss explains all that differs further on, but not an effect in its place.
            if stray and (not damage or any(x.operation == stray.subject for x in self._unknown())):
                drift = Damage(Kind.SWAP_DRIFT, Cause.MIXED_STATE, *stray)
                damage.append(drift.put_down_to(self._restart))
            if not damage and late[0] and late[1]:
                damage = [late[0]]
            damage = damage or broken[:1]
        arbitrary = self._first_arbitrary_answer()
        if (
            damage
            and all(each.may_be_chance for each in damage)
            and arbitrary
            and not self._restart
        ):
            damage = drift_before(arbitrary.at)
            self.doubts += [] if damage else [_ARBITRARY]
        if damage:
            return Grade.RESTART, damage[0].what, damage
        return Grade.REVIEW, "Each decision is one side's, or only the wording differs.", []

    def _disorder(self, side: Expectation) -> Damage | None:
        if not (found := side.order.broken_by(self.run.view)):
            return None
        late, early, may_be_chance = found
        what = f"{late.operation} was applied after {early.operation}; alone, before it."
        damage = self._damage(Kind.REORDERED_EFFECT, late, what, "order" * may_be_chance)
        return damage if self._counts(damage) else None

    def _broken_claims(self) -> list[Damage]:
        found = (
            self._damage(
                Kind.SWAP_DRIFT, subject, f"In {subject.operation}, {x.in_words()}.", x.key
            )
            for subject, x in self._sides.claims.broken_by(self.run.view, is_mixed=True)
        )
        return list(filter(self._counts, found))

    def _damage(self, kind: Kind, subject: Subject, what: str, key: str) -> Damage:
        cause, effect = Cause.MIXED_STATE, next(iter(subject.attempts), None)
        return Damage(
            kind, cause, subject.node, subject.operation, what, effect=effect, observed=key
        ).put_down_to(self._restart)

    def _counts(self, damage: Damage) -> bool:
        """What chance could explain is only noted, until it has been seen to repeat."""
        self.suspected += [damage] * bool(damage.observed)
        return not damage.observed or damage.observed in self._confirmed

    def _unknown(self) -> list[Subject]:
        """Effects of a kind that neither side makes."""
        usual = {each.operation for run in self._sides.alone for each in run.view.effects}
        return [each for each in self.run.view.effects if each.operation not in usual]

    def _is_refusal(self) -> bool:
        life, refusal = self._history.last, self._swap.refusal
        return (
            refusal is not None
            and self._history.trial.swap is not None
            and life.ending is Ending.EXITED
            and refusal.exit_status in (None, life.exit_status)
            and _says(refusal, life)
        )

    def _surplus(self) -> Iterator[Damage]:
        history = self._history
        for surplus in counts.surplus(self.run, self._sides.alone, self._scales):
            last = surplus.effects[-1]
            cause, node = Cause.MIXED_STATE, last.node
            if not last.attempts[0].is_final_content and (pair := across_lives(surplus.effects)):
                first, repeat = pair
                if read := diagnosis.blind_read_before(repeat, history):
                    self.doubts.append(blind_read_doubt(read, last))
                    continue
                if node_of(first.task) == (node := node_of(repeat.task)):
                    on_one_side = history.trial.starts_new(first.life) or not history.trial.swap
                    usual = diagnosis.repeat_cause(first, repeat, history, self._sides.new.baseline)
                    cause = usual if on_one_side else Cause.REDECIDED
            what = f"{surplus.name} happened {times(surplus.made)}; on either side alone, "
            what += f"at most {times(surplus.limit)}." if surplus.limit else "never."
            yield Damage(
                Kind.DUPLICATE_EFFECT, cause, node, surplus.name, what, effect=last.attempts[0]
            ).put_down_to(self._restart)

    def _shortfall(self) -> Iterator[Damage]:
        for loss in counts.shortfall(self.run, self._sides.alone):
            what = f"{loss.name} {'happened ' + times(loss.made) if loss.made else 'is missing'}"
            what += f"; on either side alone, it happens at least {times(loss.limit)}."
            lost = loss.effects[-1]
            yield Damage(
                Kind.LOST_EFFECT,
                Cause.MIXED_STATE,
                lost.node,
                loss.name,
                what,
                effect=lost.attempts[0],
            ).put_down_to(self._restart)

    def _first_arbitrary_answer(self) -> ModelCall | None:
        """The stand-in's choice on a new question is valid, but says nothing of a real model's."""
        usual = {call.question for run in self._sides.alone for call in run.history.answers}
        choices = (x for x in self._history.answers if x.tool_calls or parsed_json(x.text))
        return next(
            (x for x in choices if x.source == "built-in" and x.question not in usual), None
        )


def _says(refusal: Refusal, life: Life) -> bool:
    """After a crash only its error counts, not an earlier warning or the quoted source."""
    said = life.stdout + life.stderr + life.failure
    if "Traceback" in life.stderr and life.exit_status == 1:
        said = re.split(r"(?m)^  .*\n", life.stderr)[-1]
    return not refusal.output or refusal.output in said
