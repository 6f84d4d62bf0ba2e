"""What a swap drill concluded. `Contract` is the content of contract.json."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Literal

from drillkit.records.base import Record

END = "__end__"
"""The boundary after the last step."""


class Grade(StrEnum):
    """What a swap at a boundary leads to, from the best to the worst."""

    SAFE = "safe"
    REVIEW = "review"
    REFUSED = "refused"
    UNKNOWN = "unknown"
    RESTART = "restart"

    @staticmethod
    def worst(grades: Iterable["Grade"]) -> "Grade | None":
        return max(grades, key=list(Grade).index, default=None)


class Departure(Record):
    """The first decision at which a swapped run left the baseline."""

    trial: str
    node: str | None
    question: str
    """What a model was asked, or else the place of a value."""
    old: str
    """In the run on the old side alone."""
    swapped: str
    new: str
    """In the run on the new side alone, where the question may have been another."""


class Rate(Record):
    diverged: int
    runs: int
    low: float
    high: float
    """The 95% Wilson interval."""

    def __str__(self) -> str:
        return f"{self.diverged}/{self.runs} ({self.low:.0%} to {self.high:.0%})"


class Boundary(Record):
    name: str
    """The first of the tasks that it comes before."""
    nodes: tuple[str, ...]
    grade: Grade
    reason: str
    restarted: bool = False
    """The guard began swapped runs again, so the grade says nothing of a resume."""
    declared_unsafe: bool = False
    control: Literal["pass", "fail", "inconclusive"] | None = None
    """Of the kills with no swap. This and the next three are None where nothing was tried."""
    hot: Grade | None = None
    killed: Grade | None = None
    inside: Grade | None = None
    departure: Departure | None = None
    control_rate: Rate | None = None
    swap_rate: Rate | None = None

    @property
    def was_resumed(self) -> bool:
        """A hot swap keeps what the process has in memory, so it cannot stand for a resume."""
        return bool(self.killed or self.inside)

    @property
    def title(self) -> str:
        return boundary_in_words(self.name)


def boundary_in_words(name: str) -> str:
    return "after the last step" if name == END else f"before {name}"


class Versions(Record):
    """What a checkpoint means something together with. Empty where the run showed none."""

    model: str
    embeddings: str
    prompt: str
    tools: str
    graph: str
    image: str
    build: str
    """The scenario's name for it."""
    guard: dict[str, str] | None = None
    """The fingerprint that the pipeline's guard gave itself."""


class SwapMap(Record):
    change: str
    """What the swap changes, in words."""
    old: Versions
    new: Versions
    owner: str | None
    boundaries: tuple[Boundary, ...]

    @property
    def departure(self) -> Departure | None:
        """That of the first of the worst boundaries."""
        left = [each for each in self.boundaries if each.departure]
        worst = Grade.worst(each.grade for each in left)
        return next((each.departure for each in left if each.grade is worst), None)


class Term(Record):
    """What a contract says of one boundary."""

    name: str
    nodes: tuple[str, ...]
    grade: Grade


class Contract(Record):
    format: Literal[1] = 1
    scenario: str
    owner: str | None
    drilled: datetime
    verdict: str
    old: Versions
    new: Versions
    boundaries: tuple[Term, ...]
