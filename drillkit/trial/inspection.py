"""What a replay shows of its lives, for debugging: their folders, and their output as it comes."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from drillkit.records.errors import SetupError
from drillkit.records.events import Listener
from drillkit.records.history import Trial
from drillkit.workspace.workspace import HOME, KEPT, TMP, WORK


class Inspection:
    def __init__(
        self,
        keep_in: Path | None = None,
        listen: Listener | None = None,
        redact: Callable[[str], str] = str,
    ) -> None:
        """With no `listen`, no output is shown."""
        if keep_in and keep_in.exists() and not (keep_in.is_dir() and not any(keep_in.iterdir())):
            raise SetupError(f"{keep_in} is in use; keep the workspace in a new or empty folder")
        self._keep_in, self._listen, self._redact = keep_in, listen, redact

    def keep(self, folders: Path, trial: Trial, life: int) -> None:
        """Copies a trial's folders as this life has left them."""
        if self._keep_in and _is_the_replayed(trial):
            copy = self._keep_in / trial.name / f"after-life-{life + 1}"
            for name in (WORK, HOME, TMP, KEPT):
                shutil.copytree(folders / name, copy / name, symlinks=True, copy_function=_copy)


def _is_the_replayed(trial: Trial) -> bool:
    """And not a baseline, a control or a repeat."""
    return bool(re.fullmatch(r"trial-\d+", trial.name))


def _copy(source: str, destination: str) -> None:
    if Path(source).is_file():  # and not a socket or a pipe
        shutil.copy2(source, destination)
