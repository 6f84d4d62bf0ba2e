"""The copy of the user's folder that every trial starts from."""

import itertools
import os
import shutil
import stat
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_BYTES, MAX_FILES, MAX_FOLDERS, megabytes
from drillkit.common.wording import listing
from drillkit.scenario.schema import Project
from drillkit.store.folder import DATABASE, is_result_folder

_BY_NAME = {
    *(".git", ".hg", ".svn", ".jj", ".idea", ".terraform"),
    *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".nox"),
    *("node_modules", ".next", ".langgraph_api"),
}
_BY_CONTENT = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


@dataclass(frozen=True)
class Selection:
    """What is copied of a folder."""

    folder: Path
    exclude: Collection[str] = ()
    include: Collection[str] = ()

    @classmethod
    def of(cls, project: Project) -> Self:
        target = project.scenario.target
        return cls(project.folder, target.exclude, target.include)

    def has(self, path: Path) -> bool:
        if not path.is_relative_to(self.folder):
            return False
        folders = (each for each in path.parents if self.folder in each.parents)
        return not any(map(self._leaves_out, folders))

    def walk(self, skip: Collection[Path] = ()) -> Iterator[Path]:
        """Links are followed: kept as links, they could carry a write back to the user's files."""
        return self._walk(self.folder, skip, (self.folder,))

    def bounded_walk(self, skip: Collection[Path] = ()) -> Iterator[Path]:
        """It ends with the first file or folder that is one too many to copy."""
        files = 0
        for entries, path in enumerate(self.walk(skip), 1):
            yield path
            files += path.is_file()
            if files > MAX_FILES or entries - files > MAX_FOLDERS:
                return

    def unmatched(self) -> list[tuple[str, str]]:
        """The keys and patterns that fit nothing in the folders that are copied."""
        left = [("exclude", x) for x in self.exclude] + [("include", x) for x in self.include]
        folders = itertools.chain([self.folder], filter(Path.is_dir, self.bounded_walk()))
        while left and (folder := next(folders, None)):
            paths = list(folder.iterdir())
            left = [x for x in left if not any(self._is_among(path, x[1:]) for path in paths)]
        return left

    def _walk(
        self, folder: Path, skip: Collection[Path], within: tuple[Path, ...]
    ) -> Iterator[Path]:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            path = Path(entry)
            if entry.name.startswith(DATABASE):
                continue  # Another drill may be writing to it.
            if entry.is_file() and not self._is_among(path, self.exclude):
                yield path
            elif entry.is_dir() and not self._leaves_out(path):
                real = path.resolve()
                if real not in skip and not any(each.is_relative_to(real) for each in within):
                    yield path
                    yield from self._walk(path, skip, (*within, real))

    def _leaves_out(self, folder: Path) -> bool:
        if self._is_among(folder, self.exclude):
            return True
        is_generated = (
            folder.name in _BY_NAME
            or any((folder / name).exists() for name in _BY_CONTENT)
            or is_result_folder(folder)
        )
        return is_generated and not self._is_among(folder, self.include)

    def _is_among(self, path: Path, patterns: Collection[str]) -> bool:
        """As in .gitignore, a pattern with no slash inside it matches at any depth."""
        for pattern in (each.rstrip("/") for each in patterns):
            name = str(path.relative_to(self.folder)) if "/" in pattern else path.name
            if fnmatchcase(name, pattern.removeprefix("./").removeprefix("/")):
                return True
        return False


def take_template(selection: Selection, template: Path, skip: Collection[Path]) -> None:
    """Copy the user's folder once, so that edits during a drill do not reach its trials."""
    try:
        entries, template = within_limits(selection, skip), template.resolve()
        template.mkdir(exist_ok=True)
        for entry in entries:
            copy = template / entry.relative_to(selection.folder)
            if os.path.lexists(copy) or copy.parent.resolve() != copy.parent:
                continue  # An image has brought it.
            if entry.is_dir():
                copy.mkdir()
            else:
                shutil.copy2(entry, copy)
                copy.chmod(copy.stat().st_mode | stat.S_IWUSR)
    except OSError as error:
        raise SetupError(f"cannot copy {error.filename}: {error.strerror}") from None


def within_limits(selection: Selection, skip: Collection[Path]) -> list[Path]:
    entries, files, size = [], 0, 0
    for entry in selection.walk(skip):
        entries.append(entry)
        if stat.S_ISREG((facts := entry.stat()).st_mode):
            files, size = files + 1, size + facts.st_size
        if files > MAX_FILES or len(entries) - files > MAX_FOLDERS or size > MAX_BYTES:
            shares: Counter[str] = Counter()
            for each in entries:
                top = each.relative_to(selection.folder).parts[0]
                shares[top] += each.stat().st_size if size > MAX_BYTES else 1
            raise SetupError(
                f"{selection.folder} is too large to copy (the limit is {MAX_FILES:,} files, "
                f"{MAX_FOLDERS:,} folders and {megabytes(MAX_BYTES)}). List what the pipeline can "
                "do without under target.exclude; the largest are "
                f"{listing([x for x, _ in shares.most_common(3)])}."
            )
    return entries
