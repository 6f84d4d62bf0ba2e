"""A pool that outlives its drill, and the rules for whether it is fit for the next one."""

import asyncio
import filecmp
import shutil
import stat
import time
from collections.abc import Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from drillkit.records.history import History, Trial
from drillkit.scenario.named_files import named_by_services
from drillkit.scenario.schema import Project
from drillkit.watch import stamps
from drillkit.watch.stamps import Stamps
from drillkit.workers.fingerprint import is_a_log
from drillkit.workers.forking import Forking
from drillkit.workers.local_pool import LocalPool
from drillkit.workers.pool_setup import Equipment
from drillkit.workers.slot import Slot

_LEFTOVER_SECONDS = 3  # about what it takes to set a pool up afresh


class Unfit(Exception):
    """The pool must be set up afresh. The message says why."""


@dataclass
class WarmPool:
    equipment: Equipment
    pool: LocalPool
    spare: Slot | None
    """For the cold first baseline, so that no trial has to wait behind it."""
    project: Project
    files: Stamps
    platforms: Stamps
    opened_ns: int = field(default_factory=time.time_ns)
    runs: set[asyncio.Task[History]] = field(default_factory=set)

    def start(self, run: Coroutine[Any, Any, History]) -> asyncio.Task[History]:
        """A run is not broken off with its drill, which might leave its slot in disorder."""
        self.runs.add(task := asyncio.create_task(run))
        task.add_done_callback(self._forget)
        return task

    async def end_runs(self) -> None:
        for task in self.runs:
            task.cancel()
        await asyncio.gather(*self.runs, return_exceptions=True)

    async def take_over(self, project: Project, files: Stamps) -> None:
        """Puts the changed code into the template. Only a fork reads that, and never a parent."""
        resources, forking = self.equipment.resources, self.pool.forking
        if project != self.project:
            raise Unfit("the scenario has changed")
        if any(each.image for each in resources.programs) or len(resources.builds) > 1:
            raise Unfit("the target has an image or a second build")
        if not (forking.preloads and self.spare):
            raise Unfit("its lives were cold")
        if self.pool.spending.upstream_calls:
            raise Unfit("a model's upstream was called")
        if self.runs and (await asyncio.wait(self.runs, timeout=_LEFTOVER_SECONDS))[1]:
            raise Unfit("runs of the last drill have not ended")
        try:
            for file, copy in self._edited(files).items():
                shutil.copy2(file, copy)
                copy.chmod(copy.stat().st_mode | stat.S_IWUSR)
        except OSError as error:
            raise Unfit(f"{error.filename} cannot be copied") from None
        self.files = files
        for slot in self.equipment.slots:
            slot.forget_template()

    def require_the_same_libraries(self, platforms: Stamps) -> None:
        """The target's own code outside its folder may be edited, unless a parent has loaded it."""
        kept = platforms.keys() & self.platforms.keys()
        changes = stamps.changes(self.platforms, platforms)
        others = {str(x) for x in changes if not (x in kept and str(x).endswith(".py"))}
        loaded = {file for slot in self.equipment.slots for file in slot.loaded_files()}
        if changed := min(others, default=stamps.first_changed_since(self.opened_ns, loaded)):
            raise Unfit(f"{Path(changed).name} has changed")

    async def survey(self, trial: Trial, limit_seconds: float, forking: Forking) -> History:
        assert self.spare
        return await self.spare.survey(trial, limit_seconds, forking)

    def _edited(self, files: Stamps) -> dict[Path, Path]:
        """With their copies. Services and libraries may have read other files, or missed one."""
        folder, template = self.project.folder, self.equipment.resources.template
        copies = {
            file: template / file.relative_to(folder)
            for file in files.keys() & self.files.keys()
            if isinstance(file, Path) and file.is_relative_to(folder)
            if file.suffix == ".py" or is_a_log(file)
        }
        copies = {file: copy for file, copy in copies.items() if copy.is_file()}
        changed = stamps.changes(self.files, files)
        # On a file system with a coarse clock, a second save may have left the stamp as it was.
        filecmp.clear_cache()
        changed |= {x for x, copy in copies.items() if not filecmp.cmp(x, copy, shallow=False)}
        if others := changed - copies.keys():
            raise Unfit(f"{Path(min(map(str, others))).name} may matter to a service or a library")
        edited = {file: copy for file, copy in copies.items() if file in changed}
        named = named_by_services(self.project)
        if any(not named.isdisjoint((file, *file.parents)) for file in edited):
            raise Unfit("a service may have read a file that has changed")
        return edited

    def _forget(self, run: asyncio.Task[History]) -> None:
        self.runs.discard(run)
        if not run.cancelled():
            run.exception()  # Whoever still wants the run hears of it.
