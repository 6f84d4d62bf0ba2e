"""Resume, restart, or hold for a person."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from drillkit.guard import coherence, layers
from drillkit.guard.contract import Contract
from drillkit.guard.holds import Hold, Holds
from drillkit.guard.record import Record
from drillkit.guard.registry import Registry
from drillkit.guard.sealing import GuardError, Unreadable, digest, unseal
from drillkit.guard.store import Store
from drillkit.guard.versions import Fingerprint, Setup, changed_parts


class Action(StrEnum):
    """From the mildest."""

    START = "start"
    RESUME = "resume"
    RESTART = "restart"
    HOLD = "hold"
    REJECT = "reject"


@dataclass(frozen=True)
class Decision:
    action: Action
    reasons: tuple[str, ...]


class Held(GuardError):
    """The run may not go on: it waits for a person, or one has rejected it."""

    def __init__(self, job: str, decision: Decision) -> None:
        super().__init__(job, decision)
        self.job, self.decision = job, decision

    def __str__(self) -> str:
        state = "rejected" if self.decision.action is Action.REJECT else "held for a person"
        return f"{self.job} is {state}: {'; '.join(self.decision.reasons)}"


@dataclass(frozen=True)
class Checkpoint:
    """An unfinished run, as any framework can describe it."""

    job: str
    id: str
    stamp: object
    """The sealed fingerprint of the setup that wrote it, or None."""
    next: Sequence[str]
    """The nodes that would run, each as its path through subgraphs."""
    state: Any = None
    records: Sequence[object] = ()
    threads: Sequence[Sequence[Any]] = ()
    """Its lists of messages."""
    lost_nodes: Sequence[str] = ()
    """Those that it is due to run, and the graph no longer has."""
    can_restart: Callable[[], bool] = lambda: True


_Objection = tuple[Action, str]


@dataclass(frozen=True, kw_only=True)
class Policy:
    setup: Setup
    store: Store = field(default_factory=Store)
    contracts: Sequence[str | os.PathLike[str]] = ()
    summarise: Callable[[Any], str] | None = None
    """Has this process's model sum a state up."""
    tolerance: float = 0.5
    on_misfit: Literal["hold", "restart"] = "hold"
    on_review: Literal["resume", "restart", "hold"] = "resume"

    def __post_init__(self) -> None:
        if self.on_misfit not in ("hold", "restart"):
            raise ValueError("on_misfit is 'hold' or 'restart'")
        if self.on_review not in ("resume", "restart", "hold"):
            raise ValueError("on_review is 'resume', 'restart' or 'hold'")

    def decide(self, checkpoint: Checkpoint, now: Fingerprint) -> Decision:
        """A run that it holds is entered in the store."""
        holds, job = Holds(self.store), checkpoint.job
        hold_id = digest([checkpoint.id, now])
        try:
            earlier = holds.all(job)
            for hold in earlier:
                if hold.answer == "reject" or (hold.answer and hold.id == hold_id):
                    note = f": {hold.note}" * bool(hold.note)
                    return Decision(
                        Action(hold.answer), (f"{hold.by} chose to {hold.answer}{note}",)
                    )
        except Unreadable as error:
            return Decision(Action.HOLD, (str(error),))
        try:
            objections, can_resume = self._examine(checkpoint, now), not checkpoint.lost_nodes
        except Unreadable as error:
            objections, can_resume = [(Action.HOLD, str(error))], False
        action = max((action for action, _ in objections), key=list(Action).index)
        can_restart = action is not Action.RESUME and checkpoint.can_restart()
        if action is Action.RESTART and not can_restart:
            action = Action.HOLD
            objections.append((action, "the start of the run is not stored, so it cannot restart"))
        grave = [why for each, why in objections if each is not Action.RESUME]
        reasons = grave or [why for _, why in objections]
        if action is Action.HOLD:
            choices = [*["resume"] * can_resume, *["restart"] * can_restart, "reject"]
            holds.open(Hold(job, hold_id, reasons, choices))
        elif earlier:
            holds.drop_unanswered(job)
        return Decision(action, tuple(reasons))

    def _examine(self, checkpoint: Checkpoint, now: Fingerprint) -> list[_Objection]:
        record, misfit = Record.verified(*checkpoint.records), Action(self.on_misfit)
        if checkpoint.stamp is None:
            return [(Action.HOLD, "the checkpoint has no fingerprint, so what wrote it is unknown")]
        then = unseal(checkpoint.stamp, "the checkpoint's fingerprint")
        changed = changed_parts(then, now)
        found = [(Action.RESUME, f"changed: {', '.join(changed) or 'nothing'}")]
        found += self._invalidations(then, now)
        found += [(misfit, why) for why in layers.expired(record)]
        found += [(misfit, f"the graph no longer has {node}") for node in checkpoint.lost_nodes]
        if not changed:
            return found
        found += self._terms(checkpoint.next, then, now)
        found += [(misfit, why) for why in layers.misfits(checkpoint.threads, record, self.setup)]
        is_open = all(action is Action.RESUME for action, _ in found)
        if self.summarise and is_open and coherence.has_something_to_compare(record):
            summary = self.summarise(checkpoint.state)
            doubts = list(coherence.incoherences(summary, record, self.tolerance))
            found += [(misfit, x) for x in doubts] or [(Action.RESUME, "the summaries agree")]
        return found

    def _invalidations(self, then: Fingerprint, now: Fingerprint) -> Iterator[_Objection]:
        for entry in Registry(self.store).all():
            if entry.covers(then):
                # A restart would only write more such checkpoints.
                action = Action.HOLD if entry.covers(now) else Action(entry.action)
                yield action, f"{entry.owner} has invalidated the checkpoint: {entry.reason}"

    def _terms(self, nodes: Sequence[str], then: Fingerprint, now: Fingerprint) -> list[_Objection]:
        try:
            contracts = [Contract.load(file) for file in self.contracts]
        except Unreadable as error:
            return [(Action.HOLD, str(error))]
        covering = [each for each in contracts if (each.old, each.new) == (then, now)]
        if contracts and not covering:
            return [
                (
                    Action.HOLD,
                    f"no contract covers this change of {', '.join(changed_parts(then, now))}",
                )
            ]
        if not all(each.owner for each in covering):
            return [(Action.HOLD, "the contract has no owner; drill it with swap.owner")]
        actions = {
            "safe": Action.RESUME,
            "review": Action(self.on_review),
            "restart": Action.RESTART,
        }
        return [
            (actions.get(grade, Action.HOLD), f"{each.owner}'s contract says {grade} before {node}")
            for each in covering
            for node in nodes
            for grade in [each.grade(node)]
        ]
