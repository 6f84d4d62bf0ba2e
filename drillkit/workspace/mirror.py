"""Makes a folder equal to the template again, copying only what a trial has touched."""

import contextlib
import os
import shutil
import stat
from collections.abc import Container, Iterator
from pathlib import Path

from drillkit.ownership.sweep import remove_folder

_Stamp = tuple[str, int, int, int, int]


class Mirror:
    def __init__(self, template: Path) -> None:
        self._template = template
        self._listings: dict[str, dict[str, bool]] = {}
        self._copies: dict[int, _Stamp] = {}
        """By inode, each file as it was just after it had been copied."""
        self._folder_mode: int | None = None
        self._touched: dict[int, list[str]] = {}
        """By inode, for copies in which nothing has run since they were looked at."""

    def touched_so_far(self, folder: Path) -> list[str]:
        """The files and whole folders that may differ, as `/a/b`."""
        return list(self._differing(str(folder), "")) if _is_folder(folder) else [""]

    def touched(self, folder: Path) -> list[str]:
        """Ask once all has ended there. The answer is kept for `restore`."""
        if (found := self.touched_so_far(folder)) != [""]:
            self._touched[os.lstat(folder).st_ino] = found
        return found

    def restore(self, folder: Path) -> None:
        clear(folder, spare=self._listing(str(self._template)))
        known = self._touched.pop(os.lstat(folder).st_ino, None)
        for name in list(self._differing(str(folder), "")) if known is None else known:
            remove(copy := f"{folder}{name}")
            above, _, last = f"{self._template}{name}".rpartition("/")
            if last in self._listing(above):
                self._copy(f"{above}/{last}", copy)

    def _differing(self, folder: str, name: str) -> Iterator[str]:
        wanted = self._listing(f"{self._template}{name}")
        try:
            present = os.listdir(folder + name)
        except OSError:
            yield name
            return
        for entry in wanted.keys() | present:
            below = f"{name}/{entry}"
            if not self._is_untouched(
                f"{self._template}{below}", folder + below, wanted.get(entry)
            ):
                yield below
            elif wanted[entry]:
                yield from self._differing(folder, below)

    def _copy(self, original: str, copy: str) -> None:
        if _is_folder(original):
            os.mkdir(copy)
            self._folder_mode = os.lstat(copy).st_mode
            for name in self._listing(original):
                self._copy(f"{original}/{name}", f"{copy}/{name}")
        else:
            shutil.copy2(original, copy, follow_symlinks=False)
            facts = os.lstat(copy)
            self._copies[facts.st_ino] = _stamp(original, facts)

    def _listing(self, source: str) -> dict[str, bool]:
        if source not in self._listings:
            entries = os.scandir(source)
            self._listings[source] = {x.name: x.is_dir(follow_symlinks=False) for x in entries}
        return self._listings[source]

    def _is_untouched(self, original: str, path: str, is_folder: bool | None) -> bool:
        try:
            facts = os.lstat(path)
        except OSError:
            return False
        if is_folder:
            return facts.st_mode == self._folder_mode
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
