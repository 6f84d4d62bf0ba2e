"""Fills the cache that `probe/bytecode.py` reads. No life writes to it."""

import asyncio
import contextlib
import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from drillkit.common.errors import SetupError
from drillkit.common.log import log
from drillkit.common.threads import in_a_thread
from drillkit.ownership import cache
from drillkit.runtimes.base import Image, Launch, Sandbox
from drillkit.runtimes.deadline import usable_cores, wait_for_first
from drillkit.runtimes.interpreter import Interpreter

_SHELF = "bytecode"
_SCRIPT = "drillkit_probe/bytecode.py"
_FEWEST_FILES = 20  # Fewer are not worth a process or a container.
_MOST_BYTES, _MOST_LISTED_BYTES = 500_000_000, 20_000_000
_LIMIT_SECONDS = 300


def bytecode_folder(lineage: str) -> Path | None:
    """An image's own Python compiles for it, and could file any code under any source's hash.
    So what it makes goes only to the later builds of that image, for the same project.
    With no `lineage`, this is the folder for this machine's Pythons."""
    folder = cache.shelf(_SHELF, lineage or "host")
    with contextlib.suppress(OSError):
        if folder:
            folder.chmod(0o755)  # An image may run as any user.
            cache.drop_empty_beside(folder)
            return folder
    return None


class _Missed(NamedTuple):
    python: str
    level: str
    path: str


class Compiler:
    def __init__(self, sandbox: Sandbox, folder: Path) -> None:
        """`folder` is the sandbox's, as drillkit sees it."""
        self._sandbox, self._folder = sandbox, folder
        self._tried: set[tuple[str | None, _Missed]] = set()

    async def make_up_for(
        self, missed: Path, platform: Interpreter | Image, own: Collection[str]
    ) -> None:
        """Compiles what a life listed as `missed`, but for its `own` packages."""
        image, lineage = (
            (platform.id, platform.lineage) if isinstance(platform, Image) else (None, "")
        )
        wanted = [
            each
            for each in dict.fromkeys(_read(missed))
            if (image, each) not in self._tried and _package_of(each.path) not in own
        ]
        if len(wanted) < _FEWEST_FILES or not (shelf := bytecode_folder(lineage)):
            return
        self._tried.update((image, each) for each in wanted)
        python = str(platform.executable) if isinstance(platform, Interpreter) else wanted[0].python
        same = os.path.realpath(python)
        if wanted := [each for each in wanted if os.path.realpath(each.python) == same]:
            log.info("Compiling %d files of libraries that have no bytecode", len(wanted))
            here = self._folder / f"compiling-{uuid.uuid4().hex}"
            try:
                with contextlib.suppress(OSError, SetupError):
                    await self._compile(wanted, python, image, lineage, here)
                    await in_a_thread(_put_away, here / "code", shelf)
            finally:
                shutil.rmtree(here, ignore_errors=True)

    async def _compile(
        self, wanted: list[_Missed], python: str, image: str | None, lineage: str, here: Path
    ) -> None:
        (here / "code").mkdir(parents=True)
        (here / "list").write_bytes(os.fsencode("".join(f"{x.level}\t{x.path}\n" for x in wanted)))
        script = str(self._sandbox.probe_folder / _SCRIPT)
        argv = [python, "-I", "-S", "-B", script, "list", "code", str(usable_cores())]
        inside = self._sandbox.folder / here.name
        launch = Launch(argv, {}, inside, here / "stdout", here / "stderr", image, lineage=lineage)
        async with self._sandbox.start(launch) as compiling:
            ended = asyncio.ensure_future(compiling.wait())
            try:
                await wait_for_first([ended], _LIMIT_SECONDS)
            finally:
                ended.cancel()


def _read(missed: Path) -> Iterator[_Missed]:
    with contextlib.suppress(OSError):
        if missed.is_file():
            with missed.open("rb") as file:
                lines = file.read(_MOST_LISTED_BYTES).splitlines()
            rows = (os.fsdecode(line).split("\t") for line in lines if b"\0" not in line)
            yield from (_Missed(*row) for row in rows if len(row) == len(_Missed._fields))


def _package_of(path: str) -> str | None:
    _, is_installed, below = path.rpartition("-packages/")
    return PurePath(below.partition("/")[0]).stem if is_installed else None


def _put_away(compiled: Path, shelf: Path) -> None:
    for file in compiled.iterdir():
        if file.is_file() and not file.is_symlink():
            cache.keep(shelf / file.name, file.read_bytes())
    cache.trim(shelf.parent, _MOST_BYTES)
