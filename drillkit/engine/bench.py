"""A room with its stand-ins, where trials run one after another."""

import asyncio
import json
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from drillkit.engine.journal import BELL, JOURNAL, STDERR, STDOUT, Journal
from drillkit.engine.scrub import Scrubber, secrets_in, secrets_of
from drillkit.engine.target import Target
from drillkit.engine.workspace import LIFE, WORK, Workspace
from drillkit.records.errors import SetupError
from drillkit.records.history import Attempt, Ending, History, Life, Trial
from drillkit.records.points import OUTSIDE, Point
from drillkit.runtimes.base import Launch, Room, RunningLife
from drillkit.scenario.schema import FilesService
from drillkit.world.ledger import Ledger
from drillkit.world.world import World

_TRIAL, _SETTINGS = "trial", "settings.json"
_LATE_SECONDS = 1.05  # so that a key made from the clock's seconds differs


@dataclass(frozen=True)
class Kit:
    """What every bench of a drill is given."""

    target: Target
    template: Path
    redaction_key: bytes


class Bench:
    def __init__(self, kit: Kit, folder: Path, room: Room, world: World) -> None:
        self._kit, self._target, self._room, self._world = kit, kit.target, room, world
        self._scenario = kit.target.project.scenario
        self._watched = {
            name: spec.path
            for name, spec in self._scenario.services.items()
            if isinstance(spec, FilesService)
        }
        self._workspace = Workspace(folder / _TRIAL, kit.template, self._watched.values())
        self._inside = room.folder / _TRIAL

    async def start(self) -> None:
        await self._world.start(self._inside / WORK)
        world, room = self._world, self._room
        self._env = self._target.env(self._inside, world.offers, world.proxy, room.probe_folder)

    async def run(self, trial: Trial, limit_seconds: float) -> History:
        await asyncio.to_thread(self._workspace.create)
        ledger = self._world.site.ledger = Ledger()
        lives: list[Life] = []
        writers: dict[str, tuple[int, str]] = {}
        for index, aim in enumerate((*trial.points, None)):
            with Journal(self._workspace.folder / LIFE, aim) as journal:
                launch = self._prepare(index, trial.hash_seeds[index], aim)
                lives.append(await self._live(launch, journal, limit_seconds))
            writers |= {path: (index, task) for path, task in journal.file_writers.items()}
            if aim is None or lives[-1].ending is not Ending.KILLED:
                break
            await asyncio.to_thread(self._workspace.after_kill, self._scenario.target.survives)
            await asyncio.sleep(_LATE_SECONDS * aim.late)
        return self._scrubbed(trial, lives, [*ledger.attempts, *self._files(writers)])

    def _prepare(self, life: int, hash_seed: int, aim: Point | None) -> Launch:
        site, inside, folder = self._world.site, self._inside, self._workspace.folder / LIFE
        settings = {
            "journal": inside / LIFE / JOURNAL,
            "bell": inside / LIFE / BELL,
            "aim": aim and {"place": aim.place, "task": aim.task, "unsaved": aim.unsaved},
            "allowed": [(site.host, port) for port in site.ports],
            "proxy": self._world.proxy,
            "watched": [inside / WORK / path for path in self._watched.values()],
            "own_folders": [inside],
            "users_folder": self._target.project.folder,
        }
        (folder / _SETTINGS).write_text(json.dumps(settings, default=str))
        own = {"DRILLKIT_PROBE": str(inside / LIFE / _SETTINGS), "PYTHONHASHSEED": str(hash_seed)}
        return Launch(
            argv=self._target.argv(life, inside, self._world.offers),
            # A target that pins its hash seed in production may do so here too.
            env=own | self._env,
            cwd=inside / WORK,
            stdout=folder / STDOUT,
            stderr=folder / STDERR,
        )

    async def _live(self, launch: Launch, journal: Journal, limit_seconds: float) -> Life:
        site = self._world.site
        site.open_up(journal)
        try:
            async with self._room.start(launch) as life:
                ending, status = await _see_to_the_end(life, journal, limit_seconds)
                ended = time.time()
        finally:
            site.hang_up()
        if site.failure:
            raise SetupError(f"a stand-in failed: {site.failure!r}") from site.failure
        return journal.life(ending, status, ended)

    def _files(self, writers: dict[str, tuple[int, str]]) -> list[Attempt]:
        files = []
        for file in self._world.final_effects(self._kit.template, self._workspace.folder / WORK):
            path = str(self._inside / WORK / self._watched[file.service]) + file.path
            life, task = writers.get(path, (0, OUTSIDE))
            files.append(file.model_copy(update={"life": life, "task": task}))
        return files

    def _scrubbed(self, trial: Trial, lives: list[Life], attempts: list[Attempt]) -> History:
        site = self._world.site
        aliases = {str(self._inside / WORK): "${workspace}", str(self._inside): "${trial}"}
        for name, value in self._world.offers.items():
            if name.endswith(".port"):
                aliases[f"{site.host}:{value}"] = f"${{{name.removesuffix('.port')}}}"
        values = [each.content for each in attempts]
        values += [part for life in lives for part in (life.result, life.states)]
        secrets = [*secrets_of(self._scenario.target), *secrets_in(values)]
        scrubber = Scrubber(self._kit.redaction_key, secrets, aliases)
        return History(
            trial=trial,
            lives=tuple(map(scrubber.life, lives)),
            attempts=tuple(map(scrubber.attempt, attempts)),
        )


async def _see_to_the_end(
    life: RunningLife, journal: Journal, limit_seconds: float
) -> tuple[Ending, int]:
    exited = asyncio.ensure_future(life.wait())
    try:
        either: list[asyncio.Future[int] | asyncio.Future[None]] = [exited, journal.reached]
        await asyncio.wait(either, timeout=limit_seconds, return_when=asyncio.FIRST_COMPLETED)
        at_aim = journal.at_aim
        if exited.done():
            return Ending.KILL_MISSED if at_aim else Ending.EXITED, exited.result()
        await life.kill()
        status = await exited
    finally:
        exited.cancel()
    if status != -signal.SIGKILL:
        return Ending.KILL_MISSED if at_aim else Ending.EXITED, status
    return Ending.KILLED if at_aim else Ending.TIMED_OUT, status
