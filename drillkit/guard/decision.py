"""Resume, restart, or hold for a person."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from . import coherence, layers
from .contract import Contract
from .enums import TextEnum
from .holds import Hold, Holds
from .record import Record
from .registry import Registry
from .sealing import GuardError, Unreadable, digest, unseal
from .store import Store
from .versions import Fingerprint, Setup, changed_parts


class Action(TextEnum):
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
    ids: Sequence[str]
    """Its own id, after those of any checkpoints that it is merely the completion of."""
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
    why_no_restart: Callable[[], str | None] = lambda: None


_Objection = tuple[Action, str]
_RESUME = "resume"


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
        try:
            earlier = holds.all(job)
        except Unreadable as error:
            return Decision(Action.HOLD, (str(error),))
        try:
            found, is_changed = self._examine(checkpoint, now)
            can_resume = not checkpoint.lost_nodes
        except Unreadable as error:
            found, is_changed, can_resume = [(Action.HOLD, str(error))], False, False
        # An answer waives only what the person saw, and a model is not asked until it agrees.
        hold_id = digest([checkpoint.ids[-1], now, _grave(found)])
        standing = [x for x in earlier if x.answer == "reject"] + [
            x for x in earlier if x.id == hold_id
        ]
        if standing:
            return _as_decision(standing[0])
        if is_changed and not _grave(found):
            found += self._coherence(checkpoint)
        action = max((action for action, _ in found), key=list(Action).index)
        reasons = _grave(found) or [why for _, why in found]
        obstacle = None if action is Action.RESUME else checkpoint.why_no_restart()
        if action is Action.RESTART and obstacle:
            action, reasons = Action.HOLD, [*reasons, f"it cannot restart: {obstacle}"]
        if action is Action.HOLD:
            choices = [*["resume"] * can_resume, *["restart"] * (not obstacle), "reject"]
            holds.open(Hold(job, hold_id, reasons, choices))
        elif earlier:
            holds.drop_unanswered(job)
        return Decision(action, tuple(reasons))

    def note_resume(self, job: str, checkpoint_id: str, now: Fingerprint) -> None:
        """Another setup may now add to this checkpoint, as in a subgraph, without replacing it."""
        self.store.add(_RESUME, job, digest([checkpoint_id, now]), [checkpoint_id, now])

    def _examine(self, checkpoint: Checkpoint, now: Fingerprint) -> tuple[list[_Objection], bool]:
        """Also returns whether the setup has changed."""
        record, misfit = Record.verified(*checkpoint.records), Action(self.on_misfit)
        if checkpoint.stamp is None:
            why = "the checkpoint has no fingerprint, so what wrote it is unknown"
            return [(Action.HOLD, why)], False
        resumes = (each for _, _, each in self.store.all(_RESUME, checkpoint.job))
        writers = [unseal(checkpoint.stamp, "the checkpoint's fingerprint")]
        writers += [setup for at, setup in resumes if at in checkpoint.ids]
        changed = dict.fromkeys(part for then in writers for part in changed_parts(then, now))
        found = [(Action.RESUME, f"changed: {', '.join(changed) or 'nothing'}")]
        # A restart would get the same resource back from its stored effect.
        found += [(Action.HOLD, why) for why in layers.expired(record)]
        found += [(misfit, f"the graph no longer has {node}") for node in checkpoint.lost_nodes]
        for then in writers:
            found += self._invalidations(then, now)
            found += self._terms(checkpoint.next, then, now) if then != now else []
        if changed:
            found += [(misfit, x) for x in layers.misfits(checkpoint.threads, record, self.setup)]
        return found, bool(changed)

    def _coherence(self, checkpoint: Checkpoint) -> list[_Objection]:
        record = Record.verified(*checkpoint.records)
        if not (self.summarise and coherence.has_something_to_compare(record)):
            return []
        doubts = coherence.incoherences(self.summarise(checkpoint.state), record, self.tolerance)
        misfit = Action(self.on_misfit)
        return [(misfit, why) for why in doubts] or [(Action.RESUME, "the summaries agree")]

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


def _grave(objections: Sequence[_Objection]) -> list[str]:
    return list(dict.fromkeys(why for action, why in objections if action is not Action.RESUME))


def _as_decision(hold: Hold) -> Decision:
    if hold.answer is None:
        return Decision(Action.HOLD, tuple(hold.reasons))
    note = f": {hold.note}" * bool(hold.note)
    return Decision(Action(hold.answer), (f"{hold.by} chose to {hold.answer}{note}",))
