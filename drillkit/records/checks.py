"""What a user's own check is given."""

from dataclasses import dataclass
from typing import Any, Self

from drillkit.records.history import History
from drillkit.records.points import node_of


@dataclass(frozen=True)
class Effect:
    service: str
    method: str
    path: str
    content: Any
    node: str | None


@dataclass(frozen=True)
class Run:
    """A baseline or a trial that has come to its end."""

    output: Any
    states: dict[str, Any]
    """By thread."""
    effects: list[Effect]
    kills: tuple[str, ...]

    @property
    def state(self) -> Any:
        """That of the first thread."""
        return next(iter(self.states.values()), None)

    @classmethod
    def of(cls, history: History) -> Self:
        own = history.model_copy(deep=True)  # A check may change what it is given.
        effects = [
            Effect(x.service, x.method, x.path, x.content, node_of(x.task)) for x in own.effects
        ]
        return cls(own.last.result, own.states, effects, own.trial.kills)
