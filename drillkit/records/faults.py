"""What is said of a fault. A trial carries it, so that the judge needs none of the fault's code."""

from drillkit.records.advice import Advice
from drillkit.records.base import Record


class Manner(Record):
    summary: str = "a fault whose package is not installed"
    story: str = "struck {}"
    """What happened to the life. `{}` stands for when, such as "before charge began"."""
    lives: tuple[str, ...] = ("Struck life", "Next life")
    """A title for each life that a trial may have."""
    advice: Advice | None = None
    """Why it does damage that a plain kill does not. With none, it counts as a plain kill."""
    overlaps: bool = False
    """Two of its lives run at once."""
    reorders: bool = False
    """It makes a correct program write in another order within a task."""
    spares_jobs: bool = False
    """It takes no job from a worker, so a queue's settings do not explain its damage."""
    loses_files: bool = False
    """It leaves files behind by design, and all its damage of one kind has that one cause."""
