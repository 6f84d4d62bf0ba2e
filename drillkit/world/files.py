"""Watched folders. What counts is the final content of each file that the trial changed."""

import filecmp
import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from pydantic import JsonValue

from drillkit.records.errors import SetupError
from drillkit.records.history import FILE, Attempt
from drillkit.records.limits import MAX_COMPARED_VALUES, MAX_FILES, MAX_UNPACKED_BYTES
from drillkit.scenario.services import FilesService
from drillkit.world.content import content_of, count_values, digest_of
from drillkit.world.ledger import Ledger
from drillkit.world.site import Site, StandIn
from drillkit.world.tally import Tally


class FilesStandIn(StandIn):
    def __init__(self, name: str, spec: FilesService, site: Site) -> None:
        self._name, self._spec = name, spec

    async def start(self, workspace: PurePath) -> dict[str, str]:
        return {"path": str(workspace / self._spec.path)}

    async def final_effects(self, ledger: Ledger, template: Path, workspace: Path) -> list[Attempt]:
        before, after = self._files(template), self._files(workspace)
        effects: list[Attempt] = []
        tally = Tally("files", MAX_FILES)
        filecmp.clear_cache()  # It goes by paths and times, which trials share.
        for name in sorted(before.keys() | after.keys()):
            old, new = before.get(name), after.get(name)
            if old and new and filecmp.cmp(old, new, shallow=False):
                continue
            content: JsonValue = _comparable(new) if new else {"deleted": True}
            effects.append(Attempt(service=self._name, method=FILE, path=name, content=content))
            tally.add(content)
            if excess := tally.excess():
                raise SetupError(
                    f"a run changed {excess} in the folder of {self._name}, which is the limit. "
                    "List what does not matter under its `ignore`."
                )
        return effects

    def _files(self, workspace: Path) -> dict[str, Path]:
        root = workspace / self._spec.path
        # A link could lead out of the workspace, and a pipe would block the read.
        if not root.resolve().is_relative_to(workspace.resolve()):
            return {}
        paths = {f"/{path.relative_to(root)}": path for path in self._walk(root)} | {"": root}
        return {
            name: path
            for name, path in paths.items()
            if path.is_file() and not path.is_symlink() and not self._ignores(name[1:], path.name)
        }

    def _walk(self, root: Path) -> Iterator[Path]:
        """`rglob` would pass over a folder that it cannot read, and so over the effects in it."""

        def complain(error: OSError) -> None:
            below = os.path.relpath(error.filename, root)
            if os.path.isdir(error.filename) and not self._ignores(f"{below}/"):
                raise error

        for folder, _, names in os.walk(root, onerror=complain):
            yield from (Path(folder, name) for name in names)

    def _ignores(self, *names: str) -> bool:
        return any(fnmatchcase(name, pattern) for name in names for pattern in self._spec.ignore)


def _comparable(file: Path) -> JsonValue:
    if file.stat().st_size <= MAX_UNPACKED_BYTES:
        content = content_of(file.read_bytes())
        if not isinstance(content, str):
            return content
        if (
            len(lines := content.encode(errors="backslashreplace").splitlines())
            <= MAX_COMPARED_VALUES
        ):
            content = {"lines": [content_of(line) for line in lines]}
            if count_values(content) <= MAX_COMPARED_VALUES:
                return content
    with file.open("rb") as stream:
        return digest_of(stream)
