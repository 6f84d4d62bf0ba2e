"""Watched folders. What counts is the content and mode of each file that the trial changed."""

import contextlib
import filecmp
import io
import os
import stat
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Literal

from pydantic import JsonValue

from drillkit.common.digests import digests_of
from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_COMPARED_VALUES, MAX_FILES, MAX_UNPACKED_BYTES
from drillkit.common.places import is_in_the_home, located
from drillkit.records.attempts import FILE, Attempt
from drillkit.scenario.keys.services import Service
from drillkit.scenario.values import Many, RelativePath, Slashed
from drillkit.services.content import content_of, count_values, digest_of
from drillkit.services.kind import Kind, Reading, StandIn
from drillkit.services.ledger import Ledger
from drillkit.services.tally import Tally

_BYTES_TO_LIST_A_FILE = 200  # as which the time that it takes is counted
_CLOCK_TICK_NS = 20_000_000

Version = tuple[int, int, int] | None


class FilesService(Service):
    offers = ("path",)

    kind: Literal["files"]
    path: RelativePath
    ignore: Many[Slashed] = ()

    @property
    def watched_folder(self) -> str:
        return self.path

    def ignores(self, name: str) -> bool:
        names = name[1:], os.path.basename(os.path.normpath(self.path) + name)
        return any(fnmatchcase(each, pattern) for each in names for pattern in self.ignore)


class _LastReading:
    def __init__(self, versions: dict[str, Version]) -> None:
        self.versions = versions
        self.effects: dict[str, Attempt] = {}


class FilesStandIn(StandIn[FilesService]):
    async def start(self, workspace: PurePath) -> dict[str, str]:
        return {"path": str(located(workspace, self.spec.path))}

    async def final_effects(self, ledger: Ledger, template: Path, workspace: Path) -> list[Attempt]:
        before, after = self._files(template), self._files(workspace)
        effects: list[Attempt] = []
        tally = Tally("files", MAX_FILES)
        for name in sorted(before.keys() | after.keys()):
            if is_same(before.get(name), after.get(name)):
                continue
            effects.append(effect := file_effect(self.name, name, after.get(name)))
            tally.add(effect.content)
            if excess := tally.excess():
                raise SetupError(
                    f"a run changed {excess} in the folder of {self.name}, which is the limit. "
                    "List what does not matter under its `ignore`."
                )
        return effects

    async def interim_effects(
        self, ledger: Ledger, template: Path, workspace: Path, reading: Reading
    ) -> list[Attempt]:
        before = ledger.memory(f"{self.name}/template", lambda: self._files(template))
        last = ledger.memory(
            self.name, lambda: _LastReading({x: version_of(y) for x, y in before.items()})
        )
        reading.spend(_BYTES_TO_LIST_A_FILE * len(last.versions))
        after, found = self._files(workspace), {}
        for name in sorted(last.versions.keys() | after.keys()):
            file = after.get(name)
            with contextlib.suppress(FileNotFoundError):  # Another task has just removed it.
                version = version_of(file) if file else None
                if version and version == last.versions.get(name):
                    continue
                reading.spend(file.lstat().st_size if file else 0)
                is_as_it_began = name not in last.effects and is_same(before.get(name), file)
                found[name] = (
                    version,
                    None if is_as_it_began else file_effect(self.name, name, file),
                )
        effects = []
        for name in reading.settled(list(found)):
            last.versions[name], effect = found[name]
            if name not in after:
                del last.versions[name]
            if effect and effect != last.effects.get(name):
                last.effects[name] = effect
                effects.append(effect)
        return effects

    def _files(self, workspace: Path) -> dict[str, Path]:
        root = located(workspace, self.spec.path)

        def complain(error: OSError) -> None:
            if not self.spec.ignores(f"/{os.path.relpath(error.filename, root)}/"):
                raise error

        # A link could lead out of the workspace, or of the home.
        top = located(workspace, "~") if is_in_the_home(self.spec.path) else workspace
        if not root.parent.resolve().is_relative_to(top.resolve()) and root != top:
            return {}
        found = dict(files_at(root, complain))
        if root.is_symlink() and root.resolve().is_relative_to(top.resolve()):
            found = dict(files_at(root.resolve(), complain)) | found
        return {name: path for name, path in found.items() if not self.spec.ignores(name)}


def version_of(file: Path) -> Version:
    """None for one so new that the next write could leave it the same time."""
    facts = file.lstat()
    is_new = abs(time.time_ns() - facts.st_mtime_ns) < _CLOCK_TICK_NS
    return None if is_new else (facts.st_size, facts.st_mtime_ns, facts.st_mode)


def files_at(
    root: Path,
    complain: Callable[[OSError], None],
    enters: Callable[[str], bool] = lambda _: True,
) -> Iterator[tuple[str, Path]]:
    """Files and links, named as `/a/b`. No link is followed, and a pipe would block the read."""
    waiting = [("", root)]
    while waiting:
        name, path = waiting.pop()
        try:
            mode = path.lstat().st_mode
            if stat.S_ISDIR(mode) and enters(name):
                waiting += [(f"{name}/{x.name}", Path(x)) for x in os.scandir(path)]
            elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                yield name, path
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            complain(error)


def is_same(old: Path | None, new: Path | None) -> bool:
    if not (old and new):
        return old is new
    if old.lstat().st_mode != new.lstat().st_mode:
        return False
    if old.is_symlink():
        return os.readlink(old) == os.readlink(new)
    filecmp.clear_cache()  # It goes by paths and times, which trials share.
    return filecmp.cmp(old, new, shallow=False)


def file_effect(service: str, name: str, file: Path | None) -> Attempt:
    if file is None:
        return Attempt(service=service, method=FILE, path=name, content={"deleted": True})
    if stat.S_ISLNK((facts := file.lstat()).st_mode):
        return Attempt(service=service, method=FILE, path=name, content={"link": os.readlink(file)})
    with file.open("rb") as stream:
        is_small = facts.st_size <= MAX_UNPACKED_BYTES
        content, digests = compared_parts(stream.read()) if is_small else (digest_of(stream), {})
    return Attempt(
        service=service,
        method=FILE,
        path=name,
        content=content,
        metadata={"mode": mode_text(facts.st_mode)},
        digests=digests,
    )


def compared_parts(data: bytes) -> tuple[JsonValue, dict[str, str]]:
    """The content and the digests of an attempt."""
    parts = _taken_apart(data)
    return parts[0] if parts else digest_of(io.BytesIO(data)), digests_of(data)


def mode_text(mode: int) -> str:
    return f"{stat.S_IMODE(mode):04o}"


def _taken_apart(data: bytes) -> list[JsonValue]:
    """Its content, unless that has too many parts."""
    if not isinstance(content := content_of(data), str):
        return [content]
    if len(lines := content.encode(errors="backslashreplace").splitlines()) > MAX_COMPARED_VALUES:
        return []
    content = {"lines": [content_of(line) for line in lines]}
    return [content] * (count_values(content) <= MAX_COMPARED_VALUES)


SERVICE = Kind(FilesService, FilesStandIn, shows_every_change=True)
