"""Who last wrote each file and table of a trial, which its content does not tell."""

import stat
from pathlib import Path, PurePath
from typing import NamedTuple

from drillkit.common.wording import encodable
from drillkit.records.attempts import Attempt
from drillkit.records.source import Stack
from drillkit.services.kinds.files import mode_text

OWN_CODE, LOGGING, CHECKPOINTER, TEMPFILE = "own code", "logging", "a checkpointer", "tempfile"
"""What the probe may say that an undeclared write was made by."""


class Write(NamedTuple):
    life: int
    task: str
    source: Stack
    at: float
    by: str = OWN_CODE
    process: str = ""


class Writers:
    """A place is a file's path as the target sees it, or that with `/table` after it."""

    def __init__(self, inside: PurePath, folder: Path) -> None:
        """The trial's folder, as the target sees it and as drillkit does."""
        self.inside, self._folder = inside, folder
        self._last: dict[str, Write] = {}
        self.modes: dict[int, int] = {}
        """By inode, those that files had before they were reclaimed."""
        self.umasks: dict[str, int] = {}
        """By place, those that were overruled when a watched file was made."""

    def add(self, place: str, write: Write) -> None:
        if (old := self._last.get(place)) and old.by in (LOGGING, CHECKPOINTER, TEMPFILE):
            write = write._replace(by=old.by)  # A log stays one, whoever else clears it.
        self._last[place] = write

    def so_far(self) -> dict[str, Write]:
        return dict(self._last)

    def of(self, place: str) -> Write | None:
        return self._last.get(encodable(place))

    def stamped(self, effect: Attempt, place: str) -> Attempt:
        effect = self.with_true_mode(effect, place)
        return laid_at(effect, write) if (write := self.of(place)) else effect

    def with_true_mode(self, effect: Attempt, place: str) -> Attempt:
        """As it would be if an image did not have to share its files with drillkit."""
        if not isinstance(shown := effect.metadata.get("mode"), str):
            return effect
        if (mode := int(shown, 8)) & stat.S_ISVTX:
            file = self._folder / PurePath(place).relative_to(self.inside)
            mode = self.modes.get(file.lstat().st_ino, mode)
        metadata = {"mode": mode_text(mode & ~self.umasks.get(place, 0))}
        return effect.model_copy(update={"metadata": metadata})


def laid_at(effect: Attempt, write: Write) -> Attempt:
    maker = {"life": write.life, "task": write.task, "source": write.source}
    return effect.model_copy(update=maker | {"process": write.process})
