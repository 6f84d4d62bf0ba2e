"""A trial's folders: a copy of the user's, a home, and room for temporary files."""

import os
import uuid
from collections.abc import Collection, Sequence
from pathlib import Path

from drillkit.common import places
from drillkit.workspace.mirror import Mirror, clear, remove
from drillkit.workspace.snapshot import Snapshot, snapshot

WORK, HOME, TMP, LIFE = "work", places.HOME, "tmp", "life"
KEPT = "kept"
"""For the checkpoints and the Store that drillkit supplies."""


class Workspace:
    def __init__(
        self, folder: Path, template: Path, watched: Collection[str], volumes: Sequence[Path] = ()
    ) -> None:
        self.folder, self._watched, self._volumes = folder, watched, volumes
        self._template, self._mirror = template, Mirror(template)
        self._spares: list[Path] = []
        self.edition = 0
        """How often the template's files have been replaced."""

    @property
    def can_be_parked(self) -> bool:
        """A volume has to stay where a warm container has it mounted."""
        return not self._volumes

    def _lay_out(self) -> None:
        if self._spares and not self.folder.exists():
            self._spares.pop().rename(self.folder)
        clear(self.folder, spare={WORK})
        self._mirror.restore(self.folder / WORK)
        for name in (HOME, TMP, LIFE, KEPT):
            (self.folder / name).mkdir()

    def create(self) -> None:
        self._lay_out()
        for volume in self._volumes:
            clear(volume)

    def forget_template(self) -> None:
        """Its files have changed, so no copy of them can be taken as it is."""
        self._mirror = Mirror(self._template)
        self.edition += 1

    def touched(self) -> list[str]:
        """What may differ from the template, once the trial is over."""
        return self._mirror.touched(self.folder / WORK)

    def what_may_survive(self, earlier: Snapshot) -> Snapshot | None:
        """Of a kill at this moment, without the files that are as the template has them."""
        work = self.folder / WORK
        beside = (x for x in self.folder.iterdir() if x.name not in (WORK, TMP, LIFE))
        others = (*beside, *self._volumes)
        touched = (f"{work}{name}" for name in self._mirror.touched_so_far(work))
        return snapshot([*map(str, others), *touched], earlier)

    def matching(self, patterns: Collection[str]) -> set[Path]:
        return {path for each in patterns for path in self.folder.glob(_below_the_trial(each))}

    def park(self) -> Path:
        return self.folder.rename(self.folder.with_name(f"parked-{uuid.uuid4().hex}"))

    def restore(self, parked: Path) -> None:
        if self.folder.exists():
            self._spares.append(self.park())
        parked.rename(self.folder)

    def after_kill(self, survives: Collection[str] | None) -> None:
        """With no list, the workspace and home survive. Temporary files never do."""
        if survives is None:
            for name in (TMP, LIFE):
                clear(self.folder / name)
            return
        old = self.park()
        self._lay_out()
        self._carry_over(old, KEPT)
        # A watched folder stands for the world outside, which a new host does not wipe.
        for pattern in (*survives, *self._watched):
            # SQLite keeps recent commits beside its file.
            for suffix in ("", "-wal", "-shm", "-journal"):
                self._carry_over(old, _below_the_trial(pattern) + suffix)
        self._spares.append(old)

    def _carry_over(self, old: Path, pattern: str) -> None:
        for path in list(old.glob(pattern)):
            new = self.folder / path.relative_to(old)
            if os.path.lexists(path) and path.parent.resolve().is_relative_to(old):
                remove(new)
                new.parent.mkdir(parents=True, exist_ok=True)
                path.rename(new)


def _below_the_trial(pattern: str) -> str:
    return HOME + pattern[1:] if pattern.startswith("~") else f"{WORK}/{pattern}"
