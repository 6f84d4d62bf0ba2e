"""Watched folders. What counts is the final content of each file that the trial changed."""

from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from pydantic import JsonValue

from drillkit.records.history import FILE, Attempt
from drillkit.scenario.services import FilesService
from drillkit.world.content import content_of
from drillkit.world.ledger import Ledger
from drillkit.world.site import Site, StandIn


class FilesStandIn(StandIn):
    def __init__(self, name: str, spec: FilesService, site: Site) -> None:
        self._name, self._spec = name, spec

    async def start(self, workspace: PurePath) -> dict[str, str]:
        return {"path": str(workspace / self._spec.path)}

    async def final_effects(self, ledger: Ledger, template: Path, workspace: Path) -> list[Attempt]:
        before, after = self._files(template), self._files(workspace)
        effects = []
        for name in sorted(before.keys() | after.keys()):
            old, new = (
                side[name].read_bytes() if name in side else None for side in (before, after)
            )
            if old != new:
                content: JsonValue = {"deleted": True} if new is None else _comparable(new)
                effects.append(Attempt(service=self._name, method=FILE, path=name, content=content))
        return effects

    def _files(self, workspace: Path) -> dict[str, Path]:
        root = workspace / self._spec.path
        # A link could lead out of the workspace, and a pipe would block the read.
        if not root.resolve().is_relative_to(workspace.resolve()):
            return {}
        paths = {f"/{path.relative_to(root)}": path for path in root.rglob("*")} | {"": root}
        return {
            name: path
            for name, path in paths.items()
            if path.is_file() and not path.is_symlink() and not self._ignores(name[1:], path.name)
        }

    def _ignores(self, *names: str) -> bool:
        return any(fnmatchcase(name, pattern) for name in names for pattern in self._spec.ignore)


def _comparable(data: bytes) -> JsonValue:
    content = content_of(data)
    if isinstance(content, str):
        return {"lines": [content_of(line) for line in data.splitlines()]}
    return content
