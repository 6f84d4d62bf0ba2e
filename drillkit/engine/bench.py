"""A room with its stand-ins, where one life runs at a time."""

import asyncio
import json
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import JsonValue

from drillkit.engine.journal import BELL, JOURNAL, STDERR, STDOUT, Journal
from drillkit.engine.patience import wait_for_first
from drillkit.engine.scrub import Scrubber, secrets_in, secrets_of
from drillkit.engine.target import Target
from drillkit.engine.workspace import HOME, LIFE, WORK, Workspace
from drillkit.records.errors import SetupError
from drillkit.records.history import Attempt, Ending, History, Life, Trial
from drillkit.records.points import OUTSIDE, Point
from drillkit.runtimes.base import Launch, Room, RunningLife
from drillkit.runtimes.warm import CannotFork, Forks
from drillkit.scenario.schema import FilesService
from drillkit.world.ledger import Ledger
from drillkit.world.models.sources import Sources
from drillkit.world.world import World

_TRIAL, _SETTINGS, _SURVEY = "trial", "settings.json", "survey.json"
_LATE_SECONDS = 1.05  # so that a key made from the clock's seconds differs

Preload = list[JsonValue]
"""What a parent imports, as a survey found it."""


@dataclass(frozen=True)
class Kit:
    """What every bench of a drill is given."""

    builds: tuple[Target, ...]
    """The target; and after it the new build, if the swap brings one."""
    template: Path
    redaction_key: bytes
    sources: Sources

    def build_of(self, trial: Trial, life: int) -> int:
        return len(self.builds) - 1 if trial.starts_new(life) else 0


@dataclass
class _Run:
    """A trial in progress."""

    trial: Trial
    limit_seconds: float
    start: Callable[[Launch], AbstractAsyncContextManager[RunningLife]]
    has_turn: bool = True
    lives: list[Life] = field(default_factory=list)
    file_writers: dict[str, tuple[int, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.ledger = Ledger(self.trial)


class Bench:
    def __init__(self, kit: Kit, folder: Path, room: Room, world: World) -> None:
        self._kit, self._room, self._world = kit, room, world
        self._project = kit.builds[0].project
        self._scenario = self._project.scenario
        self._watched = {
            name: spec.path
            for name, spec in self._scenario.services.items()
            if isinstance(spec, FilesService)
        }
        self._workspace = Workspace(folder / _TRIAL, kit.template, self._watched.values())
        self._life_folder = self._workspace.folder / LIFE
        self._inside = room.folder / _TRIAL
        self._forks = Forks(room, folder)
        self._turn = asyncio.Lock()

    async def start(self) -> None:
        await self._world.start(self._inside / WORK)
        world, room = self._world, self._room
        self._envs = [
            build.env(self._inside, world.offers, world.proxy, room.probe_folder)
            for build in self._kit.builds
        ]

    async def aclose(self) -> None:
        await self._forks.aclose()

    async def run(
        self, trial: Trial, limit_seconds: float, preloads: Mapping[int, Preload]
    ) -> History:
        """With no `preloads` for its builds, the trial runs cold."""
        run = _Run(trial, limit_seconds, self._forks.start if preloads else self._room.start)
        await self._turn.acquire()
        try:
            if preloads:
                await self._start_parents(run, preloads)
            await asyncio.to_thread(self._workspace.create)
            for aim in (*trial.points, None):
                life = await self._live(run, aim)
                if aim is None or life.ending is not Ending.KILLED:
                    break
                await asyncio.to_thread(self._workspace.after_kill, self._scenario.target.survives)
                if aim.late:
                    await self._step_aside(run)
            return self._history(run, warm=bool(preloads))
        finally:
            if run.has_turn:
                self._turn.release()

    async def survey(self, trial: Trial, limit_seconds: float) -> tuple[History, Preload | str]:
        """Run a baseline cold, and learn what to preload, or else why lives cannot be forked."""
        run = _Run(trial, limit_seconds, self._room.start)
        async with self._turn:
            await asyncio.to_thread(self._workspace.create)
            await self._live(run, None, survey=True)
            return self._history(run, warm=False), self._read_survey(self._kit.build_of(trial, 0))

    def _read_survey(self, build: int) -> Preload | str:
        file = self._life_folder / _SURVEY
        if not file.exists():
            return "the target does not exit through Python's exit handlers"
        found = json.loads(file.read_bytes())
        first, again = (self._launch(build, life, 1).argv for life in (0, 1))
        # A script's own interpreter stands before it.
        if found["argv"][-len(first) :] != first or first[0] != again[0]:
            return "the command does not start Python directly"
        python = self._kit.builds[build].interpreter
        local = python.local_packages if python else ()
        return [
            step
            for step in found["steps"]
            if step[0] != "import" or step[1].partition(".")[0] not in local
        ]

    async def _start_parents(self, run: _Run, preloads: Mapping[int, Preload]) -> None:
        for life, seed in enumerate(run.trial.hash_seeds):
            build = self._kit.build_of(run.trial, life)
            launch = self._launch(build, life, seed)
            if not self._forks.is_ready_for(launch):
                await asyncio.to_thread(self._workspace.create)
                self._write_settings(life, None, survey=False)
                await self._forks.prepare(launch, preloads[build], run.limit_seconds)

    async def _step_aside(self, run: _Run) -> None:
        """Lend the bench to other trials. Its addresses may be in the checkpoint, so come back."""
        parked = self._workspace.park()
        self._turn.release()
        run.has_turn = False
        await asyncio.sleep(_LATE_SECONDS)
        run.has_turn = await self._turn.acquire()
        await asyncio.to_thread(self._workspace.restore, parked)

    async def _live(self, run: _Run, aim: Point | None, survey: bool = False) -> Life:
        site, index = self._world.site, len(run.lives)
        launch = self._launch(
            self._kit.build_of(run.trial, index), index, run.trial.hash_seeds[index]
        )
        self._write_settings(index, aim, survey)
        with Journal(self._life_folder, aim) as journal:
            site.open_up(run.ledger, journal)
            try:
                async with run.start(launch) as life:
                    ending, status = await _see_to_the_end(life, journal, run)
                    ended = time.time()
            finally:
                site.hang_up()
            if site.failure:
                raise SetupError(f"a stand-in failed: {site.failure!r}") from site.failure
            run.lives.append(journal.life(ending, status, ended))
        if journal.unlike_cold:
            raise CannotFork(journal.unlike_cold)
        run.file_writers |= {path: (index, task) for path, task in journal.file_writers.items()}
        return run.lives[-1]

    def _write_settings(self, life: int, aim: Point | None, survey: bool) -> None:
        site, inside = self._world.site, self._inside
        settings = {
            "journal": inside / LIFE / JOURNAL,
            "bell": inside / LIFE / BELL,
            "survey": inside / LIFE / _SURVEY if survey else None,
            "aim": aim and {"place": aim.place, "task": aim.task, "unsaved": aim.unsaved},
            "allowed": [(site.host, port) for port in site.ports],
            "proxy": self._world.proxy,
            "watched": [inside / WORK / path for path in self._watched.values()],
            "migrates_in": [inside / WORK, inside / HOME] if self._scenario.swap else [],
            "marks_steps": bool(life and self._scenario.swap),
            "own_folders": [inside],
            "users_folder": self._project.folder,
        }
        (self._life_folder / _SETTINGS).write_text(json.dumps(settings, default=str))

    def _launch(self, build: int, life: int, hash_seed: int) -> Launch:
        settings, target = self._inside / LIFE / _SETTINGS, self._kit.builds[build]
        return Launch(
            argv=target.argv(life, self._inside, self._world.offers),
            # A target that pins its hash seed in production may do so here too.
            env={"DRILLKIT_PROBE": str(settings), "PYTHONHASHSEED": str(hash_seed)}
            | self._envs[build],
            cwd=self._inside / WORK,
            stdout=self._life_folder / STDOUT,
            stderr=self._life_folder / STDERR,
            image=target.spec.image,
        )

    def _history(self, run: _Run, warm: bool) -> History:
        attempts = (*run.ledger.attempts, *self._files(run))
        raw = History(trial=run.trial, warm=warm, lives=tuple(run.lives), attempts=attempts)
        # Only from what is compared, or a trial and its baseline would be scrubbed differently.
        compared = [raw.last.result, raw.states, *(effect.content for effect in raw.effects)]
        secrets = [*secrets_of(self._scenario), *secrets_in(compared)]
        aliases = {str(self._inside / WORK): "${workspace}", str(self._inside): "${trial}"}
        scrubber = Scrubber(self._kit.redaction_key, secrets, aliases | self._world.aliases)
        scrubbed = {
            "lives": tuple(map(scrubber.life, raw.lives)),
            "attempts": tuple(map(scrubber.attempt, attempts)),
            "calls": tuple(map(scrubber.call, run.ledger.calls)),
        }
        return raw.model_copy(update=scrubbed)

    def _files(self, run: _Run) -> list[Attempt]:
        files = []
        for file in self._world.final_effects(self._kit.template, self._workspace.folder / WORK):
            path = str(self._inside / WORK / self._watched[file.service]) + file.path
            life, task = run.file_writers.get(path, (0, OUTSIDE))
            files.append(file.model_copy(update={"life": life, "task": task}))
        return files


async def _see_to_the_end(life: RunningLife, journal: Journal, run: _Run) -> tuple[Ending, int]:
    exited = asyncio.ensure_future(life.wait())
    try:
        await wait_for_first(
            [exited, journal.reached], run.limit_seconds, lambda: run.ledger.waits_upstream > 0
        )
        at_aim, was_running = journal.at_aim, not exited.done()
        if was_running:
            await life.kill()
        status = await exited
    finally:
        exited.cancel()
    if was_running and status == -signal.SIGKILL:
        return Ending.KILLED if at_aim else Ending.TIMED_OUT, status
    return Ending.KILL_MISSED if at_aim else Ending.EXITED, status
