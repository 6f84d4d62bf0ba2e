"""What a life of one slot is started with: its command, its variables, its probe's settings."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, cast

from drillkit.common.places import located
from drillkit.probe import settings as probe
from drillkit.records.paths import RunPath
from drillkit.records.study import Orders
from drillkit.runtimes.base import Launch
from drillkit.scenario.keys.target import OWN_PORT
from drillkit.scenario.schema import GATEWAY
from drillkit.services.stand_ins import StandIns
from drillkit.target.environment import environment, seal
from drillkit.target.probe_folder import AUTHORITY, frameworks_for_the_probe
from drillkit.target.target import Surroundings
from drillkit.trial.aim import BELL, Aim
from drillkit.trial.instances import ALONE, Instance
from drillkit.trial.interim import READINGS
from drillkit.trial.journal import JOURNAL
from drillkit.trial.output import STDERR, STDOUT
from drillkit.trial.resources import DrillResources
from drillkit.workspace.workspace import HOME, LIFE, WORK

SURVEY = "survey.json"
_SETTINGS = "settings.json"


class ServerAddress(NamedTuple):
    """Where a server is to listen, in place of the port that it asks for."""

    asked: int
    host: str
    port: int


class Launcher:
    def __init__(
        self,
        resources: DrillResources,
        stand_ins: StandIns,
        around: Surroundings,
        life_folder: Path,
        listeners: Mapping[str, ServerAddress],
    ) -> None:
        """`life_folder` is as drillkit sees it, and `listeners` are by process."""
        self._resources, self._stand_ins, self._around = resources, stand_ins, around
        self._envs: dict[tuple[int, str, Instance], dict[str, str]] = {}
        self._life_folder, self.listeners = life_folder, listeners
        self.trial = around.trial
        self.watched = {
            name: located(around.trial / WORK, spec.watched_folder)
            for name, spec in resources.project.scenario.services.items()
            if spec.watched_folder
        }
        """These folders and the trial's are as a life sees them."""

    def around(self, instance: Instance) -> Surroundings:
        listener = self.listeners.get(instance.process)
        offers = {**self._around.offers, **({OWN_PORT: str(listener.port)} if listener else {})}
        return self._around._replace(offers=offers, subfolder=instance.folder)

    def launch(
        self,
        build: int,
        path: RunPath,
        is_again: bool,
        hash_seed: int,
        subfolder: str = "",
        instance: Instance = ALONE,
    ) -> Launch:
        """`subfolder` is the folder, below that for lives, of one that runs beside another."""
        target = self._resources.builds[build][instance.process].on_input(path.input)
        around, trial = self.around(instance), self._around.trial
        if (key := (build, path.input, instance)) not in self._envs:
            self._envs[key] = environment(target, around, self._stand_ins)
        settings = trial / LIFE / instance.folder / _SETTINGS
        named = {probe.VARIABLE: str(settings)} if target.spec.has_probe else {}
        return Launch(
            argv=target.argv(is_again, around),
            # A target that pins its hash seed in production may do so here too.
            env={"PYTHONHASHSEED": str(hash_seed)}
            | named
            | self._resources.inspection.env
            | self._envs[key],
            cwd=trial / WORK / target.workdir,
            stdout=self._life_folder / instance.folder / subfolder / STDOUT,
            stderr=self._life_folder / instance.folder / subfolder / STDERR,
            image=target.image.id if target.image else None,
            lineage=target.image.lineage if target.image else "",
        )

    def write_settings(
        self,
        build: int,
        path: RunPath,
        life: int,
        aim: Aim | None = None,
        survey: bool = False,
        study: Orders | None = None,
        subfolder: str = "",
        has_readings: bool = False,
        instance: Instance = ALONE,
    ) -> None:
        stand_ins, trial, project = self._stand_ins, self._around.trial, self._resources.project
        scenario, process = project.scenario, instance.process
        target = self._resources.builds[build][process].on_input(path.input)
        own, outside = trial / LIFE / instance.folder, self._life_folder / instance.folder
        original = target.image.workdir if target.image else project.folder
        workspace, listener = [str(trial / WORK), str(trial / HOME)], self.listeners.get(process)
        settings = probe.Settings(
            journal=str(own / subfolder / JOURNAL),
            hold_pipe=str(own / subfolder / BELL),
            readings_pipe=str(trial / LIFE / READINGS) if has_readings else None,
            aim=aim.for_the_probe if aim else None,
            life=life,
            process=process,
            claims=str(trial / LIFE / subfolder / f"claim-{process}"),
            is_stopped=bool(listener or (instance.folder and not instance.is_client)),
            survey=str(own / SURVEY) if survey else None,
            study=probe.Study(mode=study.mode, keep=study.keep, before=study.before)
            if study
            else None,
            frameworks=frameworks_for_the_probe(),
            effect_tools=list(scenario.effect_tools),
            stubs={x: y.model_dump(exclude_unset=True) for x, y in scenario.stubs.items()},
            graph=cast(dict[str, object], target.graph.orders(trial, self._around.offers, path))
            if target.graph
            else None,
            server=probe.ServerAddress(asked=listener.asked, host=listener.host, port=listener.port)
            if listener
            else None,
            allowed=[(stand_ins.site.host, port) for port in stand_ins.site.ports],
            proxy=stand_ins.proxy,
            gateway=stand_ins.offers[f"{GATEWAY}.url"],
            redirects=stand_ins.redirects,
            seal=seal(),
            authority=str(self._around.probe_folder / AUTHORITY),
            own_folders=[str(trial)],
            # An image may have a folder of the same name, such as /app.
            users_folders=[] if target.image else [str(project.folder)],
            code=[str(each) for each in (trial / WORK, original) if each],
            workspace=workspace,
            watched=[str(each) for each in self.watched.values()],
            databases={
                os.path.normpath(located(trial / WORK, file)): name
                for file, name in stand_ins.databases.items()
            },
            overrules_umask=any(each.image for each in self._resources.programs),
            migrates_in=workspace if scenario.swap else [],
            marks_steps=bool(life and scenario.swap),
        )
        # A process of another life may be reading the file.
        outside.mkdir(exist_ok=True)
        (new := outside / f"{_SETTINGS}.new").write_text(json.dumps(settings, default=str))
        new.replace(outside / _SETTINGS)
