"""What was concluded of one trial."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from drillkit.judge.explain import cost
from drillkit.judge.explain.causes import (
    OF_A_LOST_JOB,
    OF_THE_WHOLE_RUN,
    SEEN_AS_DIFFERENCES,
    Cause,
)
from drillkit.judge.explain.reach import uncompared
from drillkit.judge.explain.restarts import why_restarted
from drillkit.judge.explain.tools import repeated_unobserved
from drillkit.records.attempts import Attempt
from drillkit.records.faults import Manner
from drillkit.records.history import Ending, History
from drillkit.records.reach import Uncompared
from drillkit.records.results import Kind, TrialResult
from drillkit.records.swaps import Departure
from drillkit.records.verdicts import Doubt


@dataclass(frozen=True)
class Damage:
    kind: Kind
    cause: Cause
    node: str | None
    subject: str
    """What was damaged, in words that are the same in every drill."""
    what: str
    blame: Literal["kill", "swap"] = "kill"
    fault: str | None = None
    manner: Manner | None = None
    """A fault with advice of its own takes the place of the cause."""
    effect: Attempt | None = field(default=None, compare=False)
    """The one that was damaged: the trial's, or the baseline's if it was lost."""
    declaration: str = field(default="", compare=False)
    """The scenario's lines that would forgive it, where only the owner can tell if it harms."""
    observed: str = field(default="", compare=False)
    """For suspected damage: the value that a repeat must show too, if any."""
    seen_as: Cause | None = field(default=None, compare=False)
    """Its own cause, where one of the whole run has taken the place of that."""

    def put_down_to(self, cause: Cause | None) -> "Damage":
        return replace(self, cause=cause, seen_as=self.cause) if cause else self

    @property
    def may_be_chance(self) -> bool:
        """It is a difference that a run with no kill might show too. That a run began again,
        say, would explain a difference, but does not show that the kill made it."""
        return (self.seen_as or self.cause) in SEEN_AS_DIFFERENCES

    @property
    def group(self) -> tuple[str, ...]:
        """Damage in one group has one cause and one fix."""
        if self.fault and self.manner:
            is_of_the_run = self.manner.loses_files or self.cause in OF_A_LOST_JOB
            return self.kind, self.fault, *[self.subject] * (not is_of_the_run)
        where = () if self.cause in OF_THE_WHOLE_RUN else (self.node or "", self.subject)
        return self.kind, self.cause, *where, *["swap"] * (self.blame == "swap")


@dataclass(frozen=True)
class Judgement:
    result: TrialResult
    damage: list[Damage] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    reason: str = ""
    """For a swap, why it has its grade."""
    departure: Departure | None = None
    is_suspect: bool = False
    """It diverged, and was let off only because a model samples."""
    suspected: list[Damage] = field(default_factory=list)
    """Damage that chance could explain. It counts once it has been seen to repeat."""
    uncompared: frozenset[Uncompared] = frozenset()

    @property
    def is_clean(self) -> bool:
        """It resumed, and nothing at all was held against it."""
        return self.result.verdict == "pass" and not (self.suspected or self.result.restarted)


def conclude(
    history: History, baseline: History, damage: Sequence[Damage], doubts: Sequence[Doubt]
) -> Judgement:
    distinct = list({each.group: each for each in reversed(damage)}.values())[::-1]
    repeats, seconds = cost.repeated_work(history, baseline)
    trial = history.trial
    recovered = history.kills_landed and history.last.ending is Ending.EXITED and not trial.fault
    is_plain = not (trial.swap or trial.fault)
    restart = why_restarted(history, baseline)
    is_untested = not damage and bool(history.untested_because)
    result = TrialResult(
        name=trial.name,
        title=trial.title,
        path=trial.path.name,
        kills=trial.kills,
        hash_seeds=trial.hash_seeds,
        verdict="fail"
        if damage
        else "inconclusive"
        if doubts
        else "skipped"
        if history.missed_a_point or is_untested
        else "pass",
        kills_landed=0 if is_untested else history.kills_landed,
        recovery_seconds=round(history.last.seconds, 3) if recovered else None,
        repeated_nodes=repeats if is_plain else 0,
        repeated_seconds=round(seconds, 3) if is_plain else 0,
        repeated_model_calls=cost.repeated_model_calls(history, baseline) if is_plain else 0,
        repeated_tokens=cost.repeated_tokens(history, baseline) if is_plain else 0,
        repeated_tools=() if trial.swap else repeated_unobserved(history, baseline),
        repeated_approvals=max(
            0, sum(x.approvals for x in history.lives) - baseline.last.approvals
        ),
        restarted=bool(restart) or history.was_restarted,
        restarted_by_guard=history.was_restarted,
        restart_cause=restart,
        fault=trial.fault,
        skipped_because=history.untested_because * is_untested,
        draw=trial.draw,
        from_a_copy=history.from_a_copy,
    )
    return Judgement(result, distinct, list(doubts), uncompared=frozenset(uncompared(history)))
