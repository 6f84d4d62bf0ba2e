"""Makes a folder equal to the template again, copying only what a trial has touched."""

import contextlib
import os
import shutil
import stat
from collections.abc import Container
from pathlib import Path

from drillkit.ownership.sweep import remove_folder

_Stamp = tuple[str, int, int, int, int]


class Mirror:
    def __init__(self, template: Path) -> None:
        self._template = template
        self._listings: dict[str, dict[str, bool]] = {}
        self._copies: dict[int, _Stamp] = {}
        """By inode, each file as it was just after it had been copied."""

    def restore(self, folder: Path) -> None:
        self._restore(str(self._template), str(folder))

    def _restore(self, source: str, copy: str) -> None:
        wanted = self._listing(source)
        clear(copy, spare=wanted)
        for name, is_folder in wanted.items():
            original, path = f"{source}/{name}", f"{copy}/{name}"
            if is_folder:
                self._restore(original, path)
            elif not self._is_untouched(original, path):
                remove(path)
                shutil.copy2(original, path, follow_symlinks=False)
                facts = os.lstat(path)
                self._copies[facts.st_ino] = _stamp(original, facts)

    def _listing(self, source: str) -> dict[str, bool]:
        if source not in self._listings:
            entries = os.scandir(source)
            self._listings[source] = {x.name: x.is_dir(follow_symlinks=False) for x in entries}
        return self._listings[source]

    def _is_untouched(self, original: str, path: str) -> bool:
        try:
            facts = os.lstat(path)
        except FileNotFoundError:
            return False
        return facts.st_nlink == 1 and self._copies.get(facts.st_ino) == _stamp(original, facts)


def _stamp(original: str, facts: os.stat_result) -> _Stamp:
    """No program can set ctime back."""
    return original, facts.st_ctime_ns, facts.st_mtime_ns, facts.st_size, facts.st_mode


def clear(folder: str | Path, spare: Container[str] = ()) -> None:
    """Leaves a writable folder that holds at most the names to `spare`."""
    if not _is_folder(folder):
        remove(folder)
        os.mkdir(folder)
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(folder, 0o777)
    for name in os.listdir(folder):
        if name not in spare:
            remove(f"{folder}/{name}")


def remove(path: str | Path) -> None:
    """Remove a file or tree, also one that the target made read-only."""
    if _is_folder(path):
        remove_folder(Path(path))
    else:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


def _is_folder(path: str | Path) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except FileNotFoundError:
        return False
