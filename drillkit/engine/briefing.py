"""What a life of one bench is started with: its command, its variables, its probe's settings."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from drillkit.engine.aim import BELL, Aim
from drillkit.engine.environment import environment
from drillkit.engine.interim import READINGS
from drillkit.engine.journal import JOURNAL
from drillkit.engine.kit import Kit
from drillkit.engine.output import STDERR, STDOUT
from drillkit.engine.probe_folder import AUTHORITY
from drillkit.engine.target import Surroundings
from drillkit.engine.workspace import HOME, LIFE, WORK
from drillkit.records.study import Orders
from drillkit.runtimes.base import Launch
from drillkit.scenario.hosts import needs_tls
from drillkit.world.world import World

SURVEY = "survey.json"
_SETTINGS = "settings.json"


class Listener(NamedTuple):
    """Where a server is to listen, in place of the port that it asks for."""

    asked: int
    host: str
    port: int


class Briefing:
    def __init__(
        self,
        kit: Kit,
        world: World,
        around: Surroundings,
        life_folder: Path,
        listener: Listener | None,
    ) -> None:
        """`life_folder` is as drillkit sees it."""
        self._kit, self._world, self._around = kit, world, around
        self._life_folder, self._listener = life_folder, listener
        self._envs = [environment(build, around, world) for build in kit.builds]
        self.trial = around.trial
        self.watched = {
            name: around.trial / WORK / spec.path
            for name, spec in kit.project.scenario.services.items()
            if spec.kind == "files"
        }
        """These folders and the trial's are as a life sees them."""

    def launch(self, build: int, life: int, hash_seed: int, seat: str = "") -> Launch:
        """`seat` is the folder, below that for lives, of one that runs beside another."""
        target, trial = self._kit.builds[build], self._around.trial
        probe = {"DRILLKIT_PROBE": str(trial / LIFE / _SETTINGS)} if target.spec.has_probe else {}
        return Launch(
            argv=target.argv(life, self._around),
            # A target that pins its hash seed in production may do so here too.
            env={"PYTHONHASHSEED": str(hash_seed)} | probe | self._envs[build],
            cwd=trial / WORK,
            stdout=self._life_folder / seat / STDOUT,
            stderr=self._life_folder / seat / STDERR,
            image=target.image.id if target.image else None,
        )

    def write_settings(
        self,
        build: int,
        life: int,
        aim: Aim | None = None,
        survey: bool = False,
        study: Orders | None = None,
        seat: str = "",
        has_readings: bool = False,
    ) -> None:
        world, trial, project = self._world, self._around.trial, self._kit.project
        scenario, target = project.scenario, self._kit.builds[build]
        original = target.image.workdir if target.image else project.folder
        settings = {
            "journal": trial / LIFE / seat / JOURNAL,
            "bell": trial / LIFE / seat / BELL,
            "survey": trial / LIFE / SURVEY if survey else None,
            "study": study and study.model_dump(),
            "aim": aim and aim.for_the_probe,
            "allowed": [(world.site.host, port) for port in world.site.ports],
            "proxy": world.proxy,
            "claims": world.redirects,
            "authority": self._around.probe_folder / AUTHORITY if needs_tls(scenario) else None,
            "server": self._listener and self._listener._asdict(),
            "graph": target.graph and target.graph.orders(trial, self._around.offers),
            "watched": list(self.watched.values()),
            "readings": trial / LIFE / READINGS if has_readings else None,
            "overrules_umask": any(each.image for each in self._kit.builds),
            "workspace": [trial / WORK, trial / HOME],
            "code": [trial / WORK, *filter(None, [original])],
            "databases": {
                os.path.normpath(trial / WORK / path): name
                for path, name in world.databases.items()
            },
            "effect_tools": scenario.effect_tools,
            "migrates_in": [trial / WORK, trial / HOME] if scenario.swap else [],
            "marks_steps": bool(life and scenario.swap),
            "own_folders": [trial],
            # An image may have a folder of the same name, such as /app.
            "users_folders": [] if target.image else [project.folder],
        }
        # A process of another life may be reading the file.
        (new := self._life_folder / f"{_SETTINGS}.new").write_text(
            json.dumps(settings, default=str)
        )
        new.replace(self._life_folder / _SETTINGS)
