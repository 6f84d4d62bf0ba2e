"""What a verdict covers of a pipeline, and what it does not."""

from typing import Literal

from drillkit.records.base import Record


class Reached(Record):
    """By the runs with no kill, whose path the trials follow."""

    reached: tuple[str, ...] = ()
    missed: tuple[str, ...] = ()

    @property
    def share(self) -> float:
        return len(self.reached) / (len(self.reached) + len(self.missed)) if self.missed else 1


class Uncompared(Record):
    """Something that the target wrote, or may have, and that can fail no trial."""

    kind: Literal["stubbed", "undeclared", "taken-for-read", "container", "incidental"]
    where: str


class Reach(Record):
    nodes: Reached = Reached()
    tools: Reached = Reached()
    edges: Reached = Reached()
    """Conditional ones, where their ends are declared."""
    lists_nodes: bool = False
    """The target's framework names its nodes. If not, none can be known to be missed."""
    effects: dict[str, int] = {}  # noqa: RUF012 (pydantic copies defaults)
    """How many were compared, by service."""
    uncompared: tuple[Uncompared, ...] = ()
