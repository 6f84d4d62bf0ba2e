"""Reads the watched stores between the tasks of one trial, while the probe waits."""

import asyncio
import contextlib
import functools
import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from pathlib import Path, PurePath

from drillkit.common.limits import MAX_READ_BYTES, MAX_READINGS
from drillkit.probe.stores.readings import in_any_life
from drillkit.records.attempts import Attempt
from drillkit.records.history import INTERIM_CUT, Life, TaskRun
from drillkit.records.points import OUTSIDE
from drillkit.services.kind import Reading
from drillkit.services.ledger import Ledger
from drillkit.services.rows import commit_path
from drillkit.services.stand_ins import StandIns
from drillkit.trial.aim import open_pipe
from drillkit.trial.journal import Journal
from drillkit.workspace.writers import Write, Writers, laid_at

READINGS = "readings"


class _Spent(Exception):
    pass


class Interim:
    def __init__(
        self,
        stand_ins: StandIns,
        ledger: Ledger,
        writers: Writers,
        folders: tuple[Path, Path],
        watched: Mapping[str, PurePath],
    ) -> None:
        """`folders` are the template and the workspace. `watched` folders are as lives see them."""
        self._stand_ins, self._ledger, self._writers = stand_ins, ledger, writers
        self._folders, self._watched = folders, watched
        self.effects: list[Attempt] = []
        self.uncompared: list[str] = []
        self._readings = self._bytes = 0
        self._credited: dict[tuple[str, str], Write] = {}
        self._commits: dict[tuple[str, str], Write] = {}

    @contextlib.asynccontextmanager
    async def serving(
        self, folder: Path, journal: Journal, earlier: Sequence[Life]
    ) -> AsyncIterator[None]:
        """For the time of one life. No reading outlasts the block."""
        loop, site, rung = asyncio.get_running_loop(), self._stand_ins.site, asyncio.Event()
        bell, answer = (open_pipe(folder / name) for name in (READINGS, f"{READINGS}-answer"))
        cut_short = _unfinished([task for life in earlier for task in life.tasks])
        waiting, is_over = bytearray(), False

        def hear() -> None:
            with contextlib.suppress(BlockingIOError):
                waiting.extend(os.read(bell, 4096))
            rung.set()

        async def serve() -> None:
            while not is_over:
                await rung.wait()
                rung.clear()
                if waiting and not is_over:
                    await self._read(journal, cut_short)
                if not rung.is_set():  # Or a thread that rang later could take another's answer.
                    with contextlib.suppress(BlockingIOError):
                        os.write(answer, waiting)
                    waiting.clear()

        with (folder / f"{READINGS}-writers").open("w", buffering=1, encoding="utf-8") as names:
            site.on_commit = lambda task: print(task, file=names)
            print(*[OUTSIDE] * bool(earlier), *cut_short, file=names)
            loop.add_reader(bell, hear)
            server = asyncio.create_task(serve())
            try:
                yield
            finally:
                is_over, site.on_commit = True, None
                loop.remove_reader(bell)
                rung.set()
                try:
                    await server
                finally:
                    os.close(bell)
                    os.close(answer)

    async def _read(self, journal: Journal, cut_short: set[str]) -> None:
        if self.uncompared:
            return
        tasks = journal.tasks()
        returned = max(tasks, key=lambda task: task.ended or 0).name if tasks else OUTSIDE
        cut_short = cut_short - {in_any_life(x.name) for x in tasks if x.ended}
        self._readings += 1
        try:
            self._spend(0)
            for service, stand_in in self._stand_ins.stores.items():
                settled = functools.partial(self._settled, journal, cut_short, service)
                reading = Reading(self._note_commits(journal, service), settled, self._spend)
                effects = await stand_in.interim_effects(self._ledger, *self._folders, reading)
                self.effects += self._stamped(effects, Write(journal.number, returned, (), 0))
        except Exception:  # A store that stays unreadable is reported at the end of the trial.
            self.uncompared.append(INTERIM_CUT)

    def _spend(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_READ_BYTES or self._readings > MAX_READINGS:
            raise _Spent

    def _settled(
        self, journal: Journal, cut_short: set[str], service: str, paths: Sequence[str]
    ) -> list[str]:
        """What a task has half written, or was killed while writing, waits until it has ended."""
        running = {task.name for task in journal.tasks() if not task.ended}
        self._note_commits(journal, service)

        def is_settled(path: str) -> bool:
            if not (write := self._writer(service, path)):
                return True
            if write.life == journal.number:
                return write.task not in running
            return in_any_life(write.task) not in cut_short

        return list(filter(is_settled, paths))

    def _note_commits(self, journal: Journal, service: str) -> int:
        """Returns how many there have been."""
        commits = [x for x in (*self._ledger.commits, *journal.commits()) if x.service == service]
        for each in commits:
            self._commits[service, each.path] = Write(each.life, each.task, each.source, each.at)
        return len(commits)

    def _writer(self, service: str, path: str) -> Write | None:
        if service in self._watched:
            return self._writers.of(f"{self._watched[service]}{path}")
        return self._commits.get((service, commit_path(path[1:])))

    def _stamped(self, effects: Sequence[Attempt], returned: Write) -> Iterator[Attempt]:
        """A write that an earlier reading has accounted for did not make this change."""
        credited = {}
        for effect in effects:
            write = self._writer(*(place := (effect.service, effect.path)))
            if write and write.task != OUTSIDE and write != self._credited.get(place):
                credited[place] = write
            laid = laid_at(effect, credited.get(place, returned))
            folder = self._watched.get(effect.service)
            yield self._writers.with_true_mode(laid, f"{folder}{effect.path}") if folder else laid
        self._credited |= credited


def _unfinished(tasks: Sequence[TaskRun]) -> set[str]:
    last = {in_any_life(task.name): task for task in tasks}
    return {name for name, task in last.items() if not task.ended}
