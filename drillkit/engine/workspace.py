"""A trial's folders: a fresh copy of the user's, a home, and room for temporary files."""

import os
import shutil
import stat
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path

from drillkit.records.errors import SetupError
from drillkit.store.folder import is_result_folder

WORK, HOME, TMP, LIFE = "work", "home", "tmp", "life"

MAX_FILES = 20_000
MAX_BYTES = 1_000_000_000
_NEVER_COPIED = {
    ".git",
    ".hg",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    "__pycache__",
}


def is_left_out(path: Path) -> bool:
    return (
        path.name in _NEVER_COPIED
        or (path / "pyvenv.cfg").exists()
        or (path / "conda-meta").exists()
        or is_result_folder(path)
    )


def take_template(folder: Path, template: Path, skip: Collection[Path]) -> None:
    """Copy the user's folder once, so that edits during a drill do not reach its trials.

    Links are followed: kept as links, they could carry a write back to the user's files.
    """
    try:
        entries, size = [], 0
        for entry in _walk(folder, skip, (folder,)):
            entries.append(entry)
            size += entry.stat().st_size
            if len(entries) > MAX_FILES or size > MAX_BYTES:
                raise SetupError(
                    f"{folder} is too large to copy for each trial (the limit is {MAX_FILES:,} "
                    f"files and {MAX_BYTES // 10**6:,} MB). Drill from a smaller folder."
                )
        template.mkdir()
        for entry in entries:
            copy = template / entry.relative_to(folder)
            if entry.is_dir():
                copy.mkdir()
            else:
                shutil.copy2(entry, copy)
                copy.chmod(copy.stat().st_mode | stat.S_IWUSR)
    except OSError as error:
        raise SetupError(f"cannot copy {error.filename}: {error.strerror}") from None


def _walk(folder: Path, skip: Collection[Path], within: tuple[Path, ...]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_file():
            yield path
        elif path.is_dir() and not is_left_out(path):
            real = path.resolve()
            if real not in skip and not any(each.is_relative_to(real) for each in within):
                yield path
                yield from _walk(path, skip, (*within, real))


def remove(path: Path) -> None:
    """Remove a file or tree, also one that the target made read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(stat.S_IRWXU)
    for entry in path.iterdir():
        remove(entry)
    path.rmdir()


class Workspace:
    def __init__(self, folder: Path, template: Path, watched: Collection[str]) -> None:
        self.folder, self._template, self._watched = folder, template, watched

    def create(self) -> None:
        remove(self.folder)
        self._lay_out(self.folder)

    def park(self) -> Path:
        return self.folder.rename(self.folder.with_name(f"parked-{uuid.uuid4().hex}"))

    def restore(self, parked: Path) -> None:
        remove(self.folder)
        parked.rename(self.folder)

    def after_kill(self, survives: Collection[str] | None) -> None:
        """With no list, the workspace and home survive. Temporary files never do."""
        if survives is None:
            for name in (TMP, LIFE):
                remove(self.folder / name)
                (self.folder / name).mkdir()
            return
        old = self.folder.rename(self.folder.with_name("previous"))
        self._lay_out(self.folder)
        # A watched folder stands for the world outside, which a new host does not wipe.
        for pattern in (*survives, *self._watched):
            below = HOME + pattern[1:] if pattern.startswith("~") else f"{WORK}/{pattern}"
            # SQLite keeps recent commits beside its file.
            for suffix in ("", "-wal", "-shm", "-journal"):
                self._carry_over(old, below + suffix)
        remove(old)

    def _carry_over(self, old: Path, pattern: str) -> None:
        for path in list(old.glob(pattern)):
            new = self.folder / path.relative_to(old)
            if os.path.lexists(path) and path.parent.resolve().is_relative_to(old):
                remove(new)
                new.parent.mkdir(parents=True, exist_ok=True)
                path.rename(new)

    def _lay_out(self, folder: Path) -> None:
        shutil.copytree(self._template, folder / WORK)
        for name in (HOME, TMP, LIFE):
            (folder / name).mkdir()
