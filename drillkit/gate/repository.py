"""Names files from the root of their repository, as a CI service needs them."""

import os
from pathlib import Path

from drillkit.records.gate import Concern, Entry
from drillkit.records.source import SourceLine


def located(entry: Entry, folder: Path) -> Entry:
    """`folder` is the scenario's, from which its findings have so far named their files."""

    def moved(concern: Concern) -> Concern:
        code = (SourceLine(file=_from_the_root(folder / x.file), line=x.line) for x in concern.code)
        return concern.model_copy(update={"code": tuple(code)})

    path, concerns = _from_the_root(Path(entry.file)), tuple(map(moved, entry.concerns))
    return entry.model_copy(update={"path": path, "concerns": concerns})


def _from_the_root(file: Path) -> str:
    """The current folder stands in for a repository. A file outside both keeps its whole path."""
    file, here = Path(os.path.realpath(file)), Path.cwd().resolve()
    # The current one first, of which the file's own may be a submodule.
    roots = (_root_of(here), _root_of(file.parent), here)
    root = next((each for each in roots if each and file.is_relative_to(each)), None)
    return (file.relative_to(root) if root else file).as_posix()


def _root_of(folder: Path) -> Path | None:
    return next((x for x in (folder, *folder.parents) if os.path.exists(x / ".git")), None)
