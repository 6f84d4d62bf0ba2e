"""A request as it passes a point at the wire, and what a fault can make of it there."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from drillkit.records.points import Trait

DeliverAgain = Callable[[], Awaitable[None]]


@dataclass
class Passing:
    """A stand-in says what it is. A fault finds it in `hold.passing`, and sets the rest."""

    port: int = 0
    """Its sender's."""
    traits: tuple[Trait, ...] = ()
    deliver_again: DeliverAgain | None = None
    """For the jobs that it has taken."""
