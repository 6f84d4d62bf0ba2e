"""Runs that wait for a person."""

import time
from dataclasses import asdict, dataclass, field, replace
from typing import Literal

from .sealing import GuardError
from .store import Store

_HOLD = "hold"

Answer = Literal["resume", "restart", "reject"]


@dataclass(frozen=True)
class Hold:
    """An answer holds for one checkpoint and one setup; a rejection, for the whole job."""

    job: str
    id: str
    reasons: list[str]
    choices: list[str]
    at: float = field(default_factory=time.time)
    answer: Answer | None = None
    by: str = ""
    note: str = ""


class Holds:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self, job: str | None = None) -> list[Hold]:
        """The oldest first."""
        return sorted((Hold(**x) for _, _, x in self._store.all(_HOLD, job)), key=lambda x: x.at)

    def open(self, hold: Hold) -> None:
        self.drop_unanswered(hold.job, but=hold.id)
        self._store.add(_HOLD, hold.job, hold.id, asdict(hold))

    def drop_unanswered(self, job: str, but: str = "") -> None:
        for hold in self.all(job):
            if hold.answer is None and hold.id != but:
                self._store.remove(_HOLD, job, hold.id)

    def answer(self, job: str, answer: Answer, by: str, note: str = "") -> Hold:
        """Answers the job's latest hold, also in place of an earlier answer."""
        if not (holds := self.all(job)):
            raise GuardError(f"{job} is not held")
        if answer not in (hold := holds[-1]).choices:
            raise GuardError(f"{job} cannot {answer}; it can {' or '.join(hold.choices)}")
        hold = replace(hold, answer=answer, by=by, note=note)
        self._store.put(_HOLD, job, hold.id, asdict(hold))
        return hold
