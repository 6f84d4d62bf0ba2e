"""The entries of a scenario that name what a run is to make: files, tables, keys or objects."""

from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from drillkit.common.places import located
from drillkit.scenario.schema import Scenario
from drillkit.services.kinds.files import FilesService, files_at
from drillkit.workspace.workspace import WORK, Workspace

Names = Mapping[str, Collection[str]]
"""What each service was seen to hold."""


class Entry(NamedTuple):
    key: str
    pattern: str
    folder: FilesService | None = None
    """The one whose files it leaves out."""
    service: str = ""
    """The one whose names it is for."""

    def matches_in(self, workspace: Workspace, names: Names) -> bool:
        if self.service:
            return any(fnmatchcase(each, self.pattern) for each in names.get(self.service, ()))
        if not self.folder:
            return bool(workspace.matching([self.pattern]))
        alone = self.folder.model_copy(update={"ignore": (self.pattern,)})
        files = files_at(located(workspace.folder / WORK, alone.path), lambda _: None)
        return any(alone.ignores(name) for name, _ in files)


def entries_of(scenario: Scenario) -> Iterator[Entry]:
    sections = {"target": scenario.target} | {f"faults.{x}": y for x, y in scenario.faults.items()}
    for key, section in sections.items():
        yield from (Entry(f"{key}.survives", x) for x in getattr(section, "survives", None) or ())
    for name, spec in scenario.services.items():
        if isinstance(spec, FilesService):
            yield from (Entry(f"services.{name}.ignore", x, folder=spec) for x in spec.ignore)
        for key, globs in spec.globs.items():
            yield from (Entry(f"services.{name}.{key}", x, service=name) for x in globs)


def unmatched(entries: Collection[Entry], workspace: Workspace, names: Names) -> list[Entry]:
    return [each for each in entries if not each.matches_in(workspace, names)]
