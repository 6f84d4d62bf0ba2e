"""What a replay shows of its lives, for debugging: their folders, and their output as it comes."""

import contextlib
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_OUTPUT_BYTES
from drillkit.records.events import LifePrinted, LifeStarted, Listener
from drillkit.records.history import Trial
from drillkit.runtimes.base import Echo
from drillkit.workspace.mirror import remove
from drillkit.workspace.workspace import HOME, KEPT, TMP, WORK

_OPEN_KEY = re.compile(rb"-----BEGIN[ A-Z]*PRIVATE KEY-----[^-]*(-{1,5}(E[ A-Z]*-{0,4})?)?\Z")


class Inspection:
    def __init__(
        self,
        keep_in: Path | None = None,
        listen: Listener | None = None,
        redact: Callable[[str], str] = str,
    ) -> None:
        """With no `listen`, no output is shown."""
        require_unused(keep_in)
        self._keep_in, self._listen, self._redact = keep_in, listen, redact
        self._shown = "", 0

    @property
    def env(self) -> dict[str, str]:
        """For every run alike. Python would hold its output back, and lose it at the kill."""
        return {"PYTHONUNBUFFERED": "1"} if self._listen else {}

    @contextlib.contextmanager
    def showing(self, trial: Trial, life: int, process: str = "") -> Iterator[Echo | None]:
        if not (self._listen and _is_the_replayed(trial)):
            yield None
            return
        listen, unfinished = self._listen, {"stdout": bytearray(), "stderr": bytearray()}

        def show(stream: str, lines: bytearray) -> None:
            for line in self._redact(lines.decode(errors="backslashreplace")).splitlines():
                listen(
                    LifePrinted(
                        trial.name, life + 1, stream, f"[{process}] " * bool(process) + line
                    )
                )

        def echo(stream: str, more: bytes) -> None:
            """By whole lines and keys, since half of a secret would not be known for one."""
            text = unfinished[stream]
            text += more
            del text[:-MAX_OUTPUT_BYTES]
            if b"\n" in more:  # Or a long line would be searched anew for each piece of it.
                key = _OPEN_KEY.search(text)
                whole = text.rfind(b"\n", 0, key.start() if key else len(text)) + 1
                show(stream, text[:whole])
                del text[:whole]

        if self._shown != (trial.name, life) or not process:
            self._shown = trial.name, life
            listen(LifeStarted(trial.name, life + 1))
        yield echo
        for stream, rest in unfinished.items():
            show(stream, rest)

    def keep(self, folders: Path, trial: Trial, life: int) -> None:
        """Copies a trial's folders as this life has left them."""
        if self._keep_in and _is_the_replayed(trial):
            if not life and (self._keep_in / trial.name).exists():  # It missed its point before.
                remove(self._keep_in / trial.name)
            copy = self._keep_in / trial.name / f"after-life-{life + 1}"
            for name in (WORK, HOME, TMP, KEPT):
                shutil.copytree(folders / name, copy / name, symlinks=True, copy_function=_copy)


def require_unused(keep_in: Path | None) -> None:
    if keep_in and keep_in.exists() and not (keep_in.is_dir() and not any(keep_in.iterdir())):
        raise SetupError(f"{keep_in} is in use; keep the workspace in a new or empty folder")


def _is_the_replayed(trial: Trial) -> bool:
    """And not a baseline, a control or a repeat."""
    return bool(re.fullmatch(r"trial-\d+", trial.name))


def _copy(source: str, destination: str) -> None:
    if Path(source).is_file():  # and not a socket or a pipe
        shutil.copy2(source, destination)
