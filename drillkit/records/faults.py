"""The ways in which a life is struck, other than by SIGKILL at a named point."""

from enum import StrEnum
from typing import NamedTuple


class Manner(NamedTuple):
    summary: str
    story: str
    """What happened, around the words of a point's window."""
    lives: tuple[str, ...]
    """A title for each life that a trial may have."""
    overlaps: bool = False
    """Two of its lives run at once."""


class Fault(StrEnum):
    SIGTERM = "sigterm"
    ZOMBIE = "zombie"
    TWINS = "twins"
    RANDOM = "random"
    LOST_REPLY = "lost-reply"
    NEW_HOST = "new-host"
    POSTGRES_RESTART = "postgres-restart"

    @property
    def manner(self) -> Manner:
        return _MANNERS[self]


_MANNERS = {
    Fault.SIGTERM: Manner(
        "SIGTERM, and SIGKILL after the grace period",
        "sent SIGTERM {}",
        ("Terminated life", "Resumed life"),
    ),
    Fault.ZOMBIE: Manner(
        "frozen, and thawed after a second life has done the job",
        "frozen {}, and thawed after a second life",
        ("Frozen and thawed", "Second life, meanwhile", "Last life"),
        overlaps=True,
    ),
    Fault.TWINS: Manner(
        "killed, and resumed by two lives at once",
        "killed {}, and resumed twice at once",
        ("Killed life", "First twin", "Second twin, meanwhile", "Last life"),
        overlaps=True,
    ),
    Fault.RANDOM: Manner("killed at a random moment", "killed {}", ("Killed life", "Resumed life")),
    Fault.LOST_REPLY: Manner(
        "a request is applied, its connection drops, and the process lives on",
        "cut off {}",
        ("Life that lost a reply", "Restarted life"),
    ),
    Fault.NEW_HOST: Manner(
        "killed, and resumed with only the listed paths",
        "killed {}, and resumed on a new host",
        ("Killed life", "Life on the new host"),
    ),
    Fault.POSTGRES_RESTART: Manner(
        "Postgres is killed and restarted, and the process lives on",
        "its Postgres was killed and restarted {}",
        ("Life that lost Postgres", "Restarted life"),
    ),
}
