"""Judges one trial."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.baseline.health import (
    blind_read_doubt,
    is_unanswered,
    life_doubts,
    unkilled_doubt,
)
from drillkit.judge.compare.endings import bad_ending, failed_checks
from drillkit.judge.compare.order import out_of_order
from drillkit.judge.compare.pairs import Pair
from drillkit.judge.explain import diagnosis
from drillkit.judge.explain.causes import Cause
from drillkit.judge.explain.fault_advice import FAULT_ADVICE
from drillkit.judge.judgement import Damage, Judgement, conclude
from drillkit.judge.normalize.view import OUTCOME_IN_WORDS, STATE, Subject, grouped
from drillkit.records.history import CALL, FILE, MAIL, ROW, Attempt, Ending, History
from drillkit.records.points import node_of
from drillkit.records.results import Kind
from drillkit.records.wording import brief, times

_VERBS = {FILE: "is there", ROW: "was written", MAIL: "was sent", CALL: "ran"}


def judge(history: History, expectation: Expectation) -> Judgement:
    examiner = _Examiner(history, expectation)
    damage = examiner.examine()
    if (fault := history.trial.fault) in FAULT_ADVICE:
        damage = [replace(each, fault=fault) for each in damage]
    return conclude(history, expectation.baseline, damage, examiner.doubts)


class _Examiner:
    def __init__(self, history: History, expectation: Expectation) -> None:
        self._history, self._expectation = history, expectation
        self._restart = diagnosis.restart_cause(history, expectation.baseline)
        self._after = f"after the {'resume' if len(history.lives) > 1 else 'fault'}"
        self.doubts = list(life_doubts(history, expectation.scenario))

    def examine(self) -> list[Damage]:
        history = self._history
        if is_unanswered(history):
            return []
        if history.last.ending is Ending.KILL_MISSED or not history.kills_landed:
            self.doubts += filter(None, [unkilled_doubt(history)])
            return []
        return [*self._compare(), *failed_checks(history)]

    def _compare(self) -> list[Damage]:
        history = self._history
        comparison = self._expectation.compare(history)
        unequal = comparison.unequal
        doubts_before = len(self.doubts)
        effects = list(
            self._surplus(unequal, comparison.expected.effects, comparison.actual.effects)
        )
        if ending := bad_ending(history, self._restart):
            return [*effects, ending]
        effects += [self._loss(p) for p in unequal if p.is_effect and p.mark == "missing"]
        effects += [self._change(p) for p in unequal if p.is_effect and p.mark == "changed"]
        # Whatever else differs then follows from the effects, and is shown with them.
        if effects or len(self.doubts) > doubts_before:
            return effects
        if late := out_of_order(self._expectation.positions, comparison.actual):
            return [self._disorder(*late)]
        outcome = sorted(unequal, key=lambda pair: pair.subject.where != STATE)
        return [self._divergence(outcome[0])] if outcome else []

    def _surplus(
        self, unequal: list[Pair], usual: list[Subject], applied: list[Subject]
    ) -> Iterator[Damage]:
        before, now = (grouped(each, lambda effect: effect.operation) for each in (usual, applied))
        extras = {
            p.subject.operation: p.subject for p in unequal if p.is_effect and p.mark == "extra"
        }
        for operation, extra in extras.items():
            alike = [each for each in now[operation] if each.shape == extra.shape]
            first, repeat = across_lives(alike) or across_lives(now[operation]) or (None, None)
            if not repeat and len(alike) > 1 and self._history.lives[0].lived_on:
                first, repeat = (each.attempts[0] for each in alike[-2:])
            verb = _VERBS.get(extra.method, "was applied")
            what = f"{operation} {verb} {times(len(now[operation]))}"
            what += f"; with no kill, {times(len(before[operation]))}."
            if extra.method == FILE:
                cause, node = self._restart or Cause.FILE_REWRITTEN, extra.node
            elif extra.method == ROW:
                cause, node = self._rewritten(extra) or (Cause.ONLY_AFTER_KILL, extra.node)
                cause = self._restart or cause
            elif first is None or repeat is None:
                cause, node = self._restart or Cause.ONLY_AFTER_KILL, extra.node
            elif read := diagnosis.blind_read_before(repeat, self._history):
                self.doubts.append(blind_read_doubt(read, extra))
                continue
            else:
                baseline = self._expectation.baseline
                cause = self._restart or diagnosis.repeat_cause(
                    first, repeat, self._history, baseline
                )
                node = node_of(repeat.task)
            yield Damage(
                Kind.DUPLICATE_EFFECT,
                cause,
                node,
                operation,
                what,
                effect=repeat or extra.attempts[0],
            )

    def _loss(self, pair: Pair) -> Damage:
        assert pair.expected
        lost = pair.expected
        what = f"{lost.operation} {brief(lost.value, 80)} is missing {self._after}."
        return Damage(
            Kind.LOST_EFFECT,
            self._cause(Cause.SKIPPED),
            lost.node,
            lost.operation,
            what,
            effect=lost.attempts[0],
        )

    def _change(self, pair: Pair) -> Damage:
        subject, difference = pair.subject, pair.differences[0]
        grew = subject.method == FILE and difference.is_a_longer_list
        cause = Cause.FILE_REWRITTEN if grew else Cause.NOT_REPEATABLE
        cause, node = self._rewritten(subject) or (cause, subject.node)
        what = f"{subject.operation} has other content {self._after}: {difference.in_words()}."
        return Damage(
            Kind.CHANGED_EFFECT,
            self._cause(cause),
            node,
            subject.operation,
            what,
            effect=subject.attempts[-1],
        )

    def _rewritten(self, subject: Subject) -> tuple[Cause, str | None] | None:
        baseline = self._expectation.baseline
        return diagnosis.rewritten_row(subject.attempts[0], self._history, baseline)

    def _disorder(self, late: Subject, early: Subject) -> Damage:
        what = f"{late.operation} was applied after {early.operation}; with no kill, before it."
        cause = self._cause(Cause.ONLY_AFTER_KILL)
        return Damage(
            Kind.REORDERED_EFFECT, cause, late.node, late.operation, what, effect=late.attempts[0]
        )

    def _divergence(self, pair: Pair) -> Damage:
        name = OUTCOME_IN_WORDS[pair.subject.where]
        what = {
            "extra": "The run left one thread more than an uninterrupted run does.",
            "missing": "A thread that an uninterrupted run stores is missing.",
        }.get(pair.mark) or f"{name} differs {self._after}: {pair.differences[0].in_words()}."
        cause = self._cause(Cause.NOT_REPEATABLE)
        return Damage(Kind.OUTCOME_DIVERGED, cause, None, pair.subject.where, what)

    def _cause(self, otherwise: Cause) -> Cause:
        """A cause that concerns the whole run explains more than one that concerns a node."""
        if self._restart:
            return self._restart
        if diagnosis.key_conflict(self._history):
            return Cause.KEY_CONFLICT
        return diagnosis.idle_cause(self._history, self._expectation.baseline) or otherwise


def across_lives(effects: list[Subject]) -> tuple[Attempt, Attempt] | None:
    """The last of these before a kill, and the first after it."""
    attempts = [effect.attempts[0] for effect in effects]
    pairs = [pair for pair in itertools.pairwise(attempts) if pair[0].life != pair[1].life]
    return pairs[-1] if pairs else None
