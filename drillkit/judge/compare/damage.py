"""Judges one trial."""

import itertools
from collections.abc import Container, Iterator
from dataclasses import replace

from drillkit.common.wording import brief, times
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.baseline.health import (
    GAVE_UP,
    blind_read_doubt,
    is_unanswered,
    life_doubts,
    unkilled_doubt,
)
from drillkit.judge.baseline.undeclared import undeclared_doubts, with_undeclared
from drillkit.judge.compare.differences import Difference
from drillkit.judge.compare.endings import bad_ending, failed_checks
from drillkit.judge.compare.order import Disorder
from drillkit.judge.compare.pairs import Pair
from drillkit.judge.explain import diagnosis
from drillkit.judge.explain.causes import Cause
from drillkit.judge.explain.jobs import failed_retry, has_finished_twice, lost_job_cause
from drillkit.judge.guesses import set_apart
from drillkit.judge.judgement import Damage, Judgement, conclude
from drillkit.judge.normalize.shapes import canonical
from drillkit.judge.normalize.view import OUTCOME_IN_WORDS, OUTPUT, PRINTED, STATE, Subject, grouped
from drillkit.records.attempts import CALL, FILE, KEY, MESSAGE, ROW, SCHEMA, TOOL, Attempt
from drillkit.records.history import Ending, History
from drillkit.records.points import node_of
from drillkit.records.results import Kind

_VERBS = {FILE: "is there", KEY: "is there", ROW: "was written", CALL: "ran"}


def judge(history: History, expectation: Expectation, confirmed: Container[str] = ()) -> Judgement:
    """`confirmed` are the keys of the suspicions that have been seen to repeat."""
    examiner = _Examiner(history, expectation)
    damage = examiner.examine() or [x for x in examiner.suspected if x.observed in confirmed][:1]
    damage = examiner.without_guesses(damage)
    if (manner := history.trial.manner) and manner.advice:
        damage = [replace(each, fault=history.trial.fault, manner=manner) for each in damage]
    judgement = conclude(history, expectation.baseline, damage, examiner.doubts)
    return replace(judgement, suspected=examiner.suspected)


class _Examiner:
    def __init__(self, history: History, expectation: Expectation) -> None:
        self._history, self._expectation = history, expectation
        self._restart = diagnosis.restart_cause(history, expectation.baseline)
        self._lost_job = lost_job_cause(history, expectation.baseline)
        self._after = f"after the {'resume' if len(history.lives) > 1 else 'fault'}"
        self.doubts = list(life_doubts(history, expectation.scenario))
        self.suspected: list[Damage] = []

    def examine(self) -> list[Damage]:
        history = self._history
        if is_unanswered(history):
            return []
        if history.last.ending is Ending.KILL_MISSED or not history.kills_landed:
            self.doubts += filter(None, [unkilled_doubt(history)])
            return []
        damage = [*self._compare(), *failed_checks(history)]
        if not (damage or self.doubts) and (
            history.undeclared or self._expectation.baseline.undeclared
        ):
            others = self._expectation.with_undeclared
            self.doubts += undeclared_doubts(
                others.compare(with_undeclared(history)), self._expectation.scenario
            )
        return damage

    def without_guesses(self, damage: list[Damage]) -> list[Damage]:
        sure, doubts = set_apart(damage, self._history, self._expectation.scenario)
        self.doubts += doubts
        if doubts and not sure and all(x.effect and x.effect.service == TOOL for x in damage):
            # If these calls are harmless, they do not explain another outcome.
            unequal = self._expectation.compare(self._history).unequal
            outcomes = [self._divergence(pair) for pair in unequal if not pair.is_effect]
            return self.without_guesses(outcomes[:1])
        return sure

    def _compare(self) -> list[Damage]:
        history = self._history
        comparison = self._expectation.compare(history)
        unequal = comparison.unequal
        doubts_before = len(self.doubts)
        effects = list(
            self._surplus(unequal, comparison.expected.effects, comparison.actual.effects)
        )
        losses = [self._loss(p) for p in unequal if p.is_effect and p.mark == "missing"]
        # A client or a worker that waits in vain only shows that its job was lost.
        is_left_waiting = history.last.ending is Ending.TIMED_OUT or history.last.setback
        waits_for_it = self._lost_job and is_left_waiting
        is_explained = (history.last.client_failed or waits_for_it) and losses
        if self._lost_job and losses:  # So does what the job would have removed.
            effects = [x for x in effects if not (x.effect and x.effect.method in (KEY, MESSAGE))]
        if (comparison.gave_up or not is_explained) and (
            ending := bad_ending(history, self._restart)
        ):
            return [*effects, ending]
        if comparison.gave_up:
            self.doubts.append(GAVE_UP)
            return []
        effects += losses
        effects += [self._change(p) for p in unequal if p.is_effect and p.mark == "changed"]
        # Whatever else differs then follows from the effects, and is shown with them.
        if effects or len(self.doubts) > doubts_before:
            return effects
        disorder = self._expectation.order.broken_by(comparison.actual, comparison)
        if disorder and disorder.may_be_chance and (manner := history.trial.manner):
            disorder = None if manner.reorders else disorder
        if disorder and not disorder.may_be_chance:
            return [self._disorder(disorder)]
        if unequal:
            return [self._divergence(min(unequal, key=lambda pair: pair.subject.where != STATE))]
        self.suspected += [self._disorder(disorder)] if disorder else []
        by_key = {pair.differences[0].key: pair for pair in reversed(comparison.suspected)}
        for key, pair in sorted(by_key.items(), key=lambda item: not item[1].is_effect):
            damage = self._change(pair) if pair.is_effect else self._divergence(pair)
            self.suspected.append(replace(damage, observed=key))
        return []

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
            service = self._expectation.scenario.service_named(extra.attempts[0].service)
            verb = service.verb or _VERBS.get(extra.method, "was applied")
            what = f"{operation} {verb} {times(len(now[operation]))}"
            what += f"; with no kill, {times(len(before[operation]))}."
            if extra.where.endswith(SCHEMA):
                what = f"{extra.where} has a definition that it lacks with no kill: "
                what += f"{brief(extra.value)}."
            if extra.method == FILE:
                cause, node = Cause.FILE_REWRITTEN, extra.node
            elif extra.method in (ROW, KEY):
                cause, node = self._rewritten(extra) or (Cause.ONLY_AFTER_KILL, extra.node)
            elif first is None or repeat is None:
                cause, node = Cause.ONLY_AFTER_KILL, extra.node
            elif read := diagnosis.blind_read_before(repeat, self._history):
                self.doubts.append(blind_read_doubt(read, extra))
                continue
            else:
                baseline = self._expectation.baseline
                cause = diagnosis.repeat_cause(first, repeat, self._history, baseline)
                node = node_of(repeat.task)
            yield Damage(
                Kind.DUPLICATE_EFFECT,
                cause,
                node,
                operation,
                what,
                effect=repeat or extra.attempts[0],
            ).put_down_to(self._restart)

    def _loss(self, pair: Pair) -> Damage:
        assert pair.expected
        lost = pair.expected
        what = f"{lost.operation} {brief(lost.value, 80)} is missing {self._after}."
        cause = self._lost_job or Cause.SKIPPED  # A job that was seen to be lost is no chance.
        return self._explained(
            Damage(
                Kind.LOST_EFFECT, cause, lost.node, lost.operation, what, effect=lost.attempts[0]
            )
        )

    def _change(self, pair: Pair) -> Damage:
        subject, difference = pair.subject, pair.differences[0]
        is_rewritten = subject.method == FILE and (
            difference.is_a_longer_list
            or has_finished_twice(subject.node, self._history, self._expectation.baseline)
        )
        cause = Cause.FILE_REWRITTEN if is_rewritten else Cause.NOT_REPEATABLE
        cause, node = self._rewritten(subject) or (cause, subject.node)
        when = self._after
        if pair.is_interim:
            cause, node = Cause.WRONG_BETWEEN_STEPS, subject.node
            when = f"once {node} has finished, until a later step overwrites it"
        damage = Damage(
            Kind.CHANGED_EFFECT,
            cause,
            node,
            subject.operation,
            f"{subject.operation} has other content {when}: {difference.in_words()}.",
            effect=subject.attempts[-1],
            declaration=self._ignoring(difference) * (cause is Cause.NOT_REPEATABLE),
        )
        return self._explained(damage)

    def _rewritten(self, subject: Subject) -> tuple[Cause, str | None] | None:
        baseline = self._expectation.baseline
        find = diagnosis.rewritten_key if subject.method == KEY else diagnosis.rewritten_row
        return find(subject.attempts[0], self._history, baseline)

    def _disorder(self, disorder: Disorder) -> Damage:
        late, early, may_be_chance = disorder
        before = "another of its kind" if late.operation == early.operation else early.operation
        what = f"{late.operation} was applied after {before}; with no kill, before it."
        cause = Cause.OTHER_ORDER if may_be_chance else Cause.ONLY_AFTER_KILL
        damage = Damage(
            Kind.REORDERED_EFFECT, cause, late.node, late.operation, what, effect=late.attempts[0]
        )
        damage = self._explained(damage)
        lines = f"compare:\n  unordered: [{canonical(late.where)}]"
        return replace(damage, observed="order", declaration=lines) if may_be_chance else damage

    def _divergence(self, pair: Pair) -> Damage:
        where, lines = pair.subject.where, ""
        if pair.differences:
            difference = pair.differences[0]
            what = f"{OUTCOME_IN_WORDS[where]} differs {self._after}: {difference.in_words()}."
            lines = self._ignoring(difference)
        elif where == PRINTED:
            when = self._after if pair.mark == "extra" else "with no kill"
            what = f"The line {brief(pair.subject.value)} is printed only {when}."
            lines = f"compare:\n  ignore: [{PRINTED}]"
        elif pair.mark == "extra":
            what = "The run left a thread that an uninterrupted run does not."
        else:
            what = "A thread that an uninterrupted run stores is missing."
        job = failed_retry(self._history, self._expectation.baseline)
        cause = Cause.RETRY_FAILED if job else Cause.NOT_REPEATABLE
        damage = self._explained(Damage(Kind.OUTCOME_DIVERGED, cause, None, where, what))
        node = job if damage.cause is Cause.RETRY_FAILED else None
        return replace(
            damage, node=node, declaration=lines * (damage.cause is Cause.NOT_REPEATABLE)
        )

    def _explained(self, damage: Damage) -> Damage:
        """A cause that concerns the whole run explains more than one that concerns a node."""
        return damage.put_down_to(
            (None if damage.cause is Cause.VALUE_REWRITTEN else self._lost_job)
            or self._restart
            or (Cause.KEY_CONFLICT if diagnosis.key_conflict(self._history) else None)
            or diagnosis.idle_cause(self._history, self._expectation.baseline)
        )

    def _ignoring(self, difference: Difference) -> str:
        """The state is often printed too, so its field is named for both."""
        where, _, field = difference.place.general.partition(":")
        places = [difference.place.general.removesuffix(":")]
        outputs = canonical([self._history.last.result, self._expectation.baseline.last.result])
        is_printed = field.partition(".")[0] in outputs
        places += [f"{OUTPUT}:{field}"] * (where == STATE and bool(field) and is_printed)
        return f"compare:\n  ignore: {canonical([*places])}"


def across_lives(effects: list[Subject]) -> tuple[Attempt, Attempt] | None:
    """The last of these before a kill, and the first after it."""
    attempts = [effect.attempts[0] for effect in effects]
    pairs = [pair for pair in itertools.pairwise(attempts) if pair[0].life != pair[1].life]
    return pairs[-1] if pairs else None
