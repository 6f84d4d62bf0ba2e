"""Notices changes by polling, which works on every file system and for every way to save."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from pathlib import Path

from drillkit.scenario.schema import Project
from drillkit.target.target import Target
from drillkit.watch import stamps
from drillkit.watch.stamps import Stamps
from drillkit.workspace.template import Selection

_POLL_SECONDS, _POLL_PLATFORMS_SECONDS = 0.04, 2
_QUIET_SECONDS, _LONGEST_BURST_SECONDS = 0.05, 2
_RESTS_FOR_A_LOOK = 10  # so that a large folder does not take the drill's time


class Watcher:
    def __init__(self, folder: Path, thread: Executor) -> None:
        """All of `folder` is watched until a scenario has said what of it counts."""
        self._folder, self._thread = folder, thread
        self._project: Project | None = None
        self._out: Path | None = None
        self._programs: Sequence[Target] = ()
        self._read: frozenset[Path] = frozenset()
        self._look_seconds = 0.0
        self.files = self._look()
        """As they were before the latest drill read any."""
        self._platforms: Stamps | None = None
        """None until they have been looked at for this project."""
        self._noticed: set[Path | str] = set()

    def follow(self, project: Project, out: Path) -> None:
        """A file that has changed while the scenario was read keeps its stamp from before."""
        if (project, out.resolve()) != (self._project, self._out):
            self._project, self._out, self._platforms = project, out.resolve(), None
            self.files = {x: self.files.get(x, stamp) for x, stamp in self._look().items()}

    def follow_files(self, files: Iterable[Path]) -> None:
        """Those that are about to be read, also for a scenario that then proves to be broken."""
        if new := set(map(stamps.key_of, files)) - self._read:
            self.files = stamps.of_files_read(new) | self.files
            self._read |= new

    async def follow_platforms(self, programs: Sequence[Target]) -> Stamps:
        """Returns their stamps, to which changes are from now on relative."""
        platforms = await self._aside(lambda: self._look_at_platforms(programs))
        self._programs, self._platforms = programs, platforms
        return platforms

    def is_outdated(self) -> bool:
        return bool(self._noticed or self._saves(self._look()))

    async def change(self) -> None:
        """Ends once there has been one."""
        platforms_at = time.monotonic() + _POLL_PLATFORMS_SECONDS
        while True:
            await asyncio.sleep(max(_POLL_SECONDS, _RESTS_FOR_A_LOOK * self._look_seconds))
            if self._saves(await self._aside(self._look)):
                return
            if time.monotonic() > platforms_at:
                known, began = self._platforms, time.monotonic()
                found = await self._aside(lambda: self._look_at_platforms(self._programs))
                if known is self._platforms:
                    self._platforms = found
                    if known is not None and found != known:
                        self._noticed |= stamps.changes(known, found)
                        return
                rest = _RESTS_FOR_A_LOOK * (time.monotonic() - began)
                platforms_at = time.monotonic() + max(_POLL_PLATFORMS_SECONDS, rest)

    async def settle(self) -> list[str]:
        """Waits for the end of a burst of saves, takes things as they are, and names the saves."""
        files, until = None, time.monotonic() + _LONGEST_BURST_SECONDS
        while files != (files := await self._aside(self._look)) and time.monotonic() < until:
            await asyncio.sleep(_QUIET_SECONDS)
        assert files is not None
        changed = self._saves(files) | self._noticed
        self.files, self._noticed = files, set()
        return sorted(map(self._name_of, changed))

    def _saves(self, files: Stamps) -> set[Path | str]:
        # A look may have begun before a file was first read.
        before = {x: y for x, y in self.files.items() if x in files or x not in self._read}
        return stamps.saves(before, files, self._project)

    def _name_of(self, key: Path | str) -> str:
        if isinstance(key, str):
            return f"the image {key}"
        return str(key.relative_to(self._folder) if key.is_relative_to(self._folder) else key)

    def _look(self) -> Stamps:
        began, project, out = time.thread_time(), self._project, self._out
        read = stamps.of_files_read(self._read)
        if project:
            found = _patiently(lambda: stamps.of_a_project(project, out))
        else:
            found = _patiently(lambda: stamps.of_a_folder(Selection(self._folder), out))
        self._look_seconds = time.thread_time() - began
        return read | found

    def _look_at_platforms(self, programs: Sequence[Target]) -> Stamps:
        project = self._project
        return _patiently(lambda: stamps.of_platforms(project, programs)) if project else {}

    async def _aside(self, look: Callable[[], Stamps]) -> Stamps:
        return await asyncio.get_running_loop().run_in_executor(self._thread, look)


def _patiently(look: Callable[[], Stamps]) -> Stamps:
    """A folder may go away while it is walked."""
    for _ in range(3):
        with contextlib.suppress(OSError):
            return look()
    return {}
