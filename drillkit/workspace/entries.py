"""The entries of a scenario that name files which a run is to make."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from drillkit.common.places import located
from drillkit.scenario.schema import Scenario
from drillkit.services.kinds.files import FilesService, files_at
from drillkit.workspace.workspace import WORK, Workspace


class Entry(NamedTuple):
    key: str
    pattern: str
    service: FilesService | None = None
    """The one whose files it leaves out."""

    def matches_in(self, workspace: Workspace) -> bool:
        if not self.service:
            return bool(workspace.matching([self.pattern]))
        alone = self.service.model_copy(update={"ignore": (self.pattern,)})
        files = files_at(located(workspace.folder / WORK, alone.path), lambda _: None)
        return any(alone.ignores(name) for name, _ in files)


def entries_of(scenario: Scenario) -> Iterator[Entry]:
    sections = {"target": scenario.target} | {f"faults.{x}": y for x, y in scenario.faults.items()}
    for key, section in sections.items():
        yield from (Entry(f"{key}.survives", x) for x in getattr(section, "survives", None) or ())
    for name, spec in scenario.services.items():
        if isinstance(spec, FilesService):
            yield from (Entry(f"services.{name}.ignore", x, spec) for x in spec.ignore)


def unmatched(entries: Collection[Entry], workspace: Workspace) -> list[Entry]:
    return [each for each in entries if not each.matches_in(workspace)]
