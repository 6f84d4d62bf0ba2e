"""Turns the services of a Compose file into processes and stand-ins. The scenario's keys win."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from drillkit.common.errors import SetupError
from drillkit.common.wording import listing
from drillkit.scenario.compose.config import Build, Container, read_containers
from drillkit.scenario.compose.dockerfiles import last_command
from drillkit.scenario.keys.services import Described, installed
from drillkit.scenario.keys.target import Composed
from drillkit.scenario.mistakes import unknown
from drillkit.scenario.templates import escape

Keys = dict[str, Any]

_FINISHES_FIRST = "service_completed_successfully"
_ANY_OTHER = "container"


def with_compose(data: Keys, asked: Composed, folder: Path) -> tuple[Keys, list[str]]:
    """A scenario's keys with those that its Compose files stand for; and notes for the verdict."""
    containers = read_containers([folder / each for each in asked.compose], asked.pass_env)
    if stranger := next((name for name in asked.leave_out if name not in containers), None):
        raise SetupError(f"target.leave_out: {unknown('service', stranger, containers)}")
    wanted = {name: each for name, each in containers.items() if name not in asked.leave_out}
    target = data["target"]
    system = _System(wanted, folder, _mapping(target, "processes"), bool(asked.python))
    processes = _under(target.get("processes"), system.processes)
    if (requests := _mapping(target, "server")) and isinstance(processes, dict):
        processes = _under({_server_for(requests, processes): {"server": requests}}, processes)
        target = {key: value for key, value in target.items() if key != "server"}
    own = {
        "processes": processes,
        "volumes": [*asked.volumes, *system.volumes],
    }
    services = _under(data.get("services"), system.services(_mapping(data, "services")))
    whole = data | {"target": target | {x: y for x, y in own.items() if y}, "services": services}
    return whole, list(system.notes(services))


def _server_for(requests: Keys, processes: Keys) -> str:
    ports = {x: _mapping(y, "server").get("port") for x, y in processes.items()}
    asked = requests.get("port")
    servers = [x for x, port in ports.items() if port and str(asked or port) == str(port)]
    if len(servers) != 1:
        raise SetupError(
            f"target.server fits {listing(servers) or 'no service'} of the Compose file. Give it "
            "under the process that it is for: `processes: {NAME: {server: ...}}`."
        )
    return servers[0]


class _System:
    def __init__(
        self,
        containers: Mapping[str, Container],
        folder: Path,
        typed: Mapping[str, object],
        runs_here: bool,
    ) -> None:
        """`typed` are the scenario's own processes. With `runs_here`, nothing is built."""
        self._containers, self._folder, self._runs_here = containers, folder, runs_here
        self._builds = {x.image: x.build for x in containers.values() if x.image and x.build}
        self._own = {
            name: each for name, each in containers.items() if self._build_of(each) or name in typed
        }
        if not self._own:
            raise SetupError(
                "the Compose file builds no service, so none is known to be yours. Name each "
                "under target.processes, as in `processes: {worker: {}}`."
            )
        self.processes = {name: self._process(name, each) for name, each in self._own.items()}
        self._left_out: list[str] = []

    def _build_of(self, container: Container) -> Build | None:
        """A worker often names the image that the API's service builds."""
        return container.build or self._builds.get(container.image or "")

    def _process(self, name: str, container: Container) -> Keys:
        build, waits = self._build_of(container), container.depends_on.items()
        words = [*(container.entrypoint or ()), *(container.command or ())]
        keys: Keys = {
            "env": {name: escape(value) for name, value in container.env.items()},
            "replicas": container.replicas,
            "after": [x for x, y in waits if y.condition == _FINISHES_FIRST and x in self._own],
        }
        if container.port and container.replicas == 1:
            keys |= {"server": {"port": container.port}, "hosts": container.hosts(name)[1:]}
        context = self._below(name, build.context) if build else "."
        if self._runs_here:
            words = words or (build and last_command(Path(build.context, build.dockerfile))) or []
            keys["workdir"] = None if context == "." else context
        elif build:
            keys |= {
                "dockerfile": self._below(name, os.path.join(build.context, build.dockerfile)),
                "build_context": None if context == "." else context,
                "build_stage": build.target,
                "build_args": {x: escape(y) for x, y in build.args.items() if y is not None},
            }
        else:
            keys["image"] = container.image
        if not self._runs_here:
            keys |= {"entrypoint": container.entrypoint is None, "workdir": container.working_dir}
        keys["command"] = list(map(escape, words)) or None
        return {key: value for key, value in keys.items() if value is not None}

    def _below(self, name: str, path: str) -> str:
        if not (os.path.isabs(path) and Path(path).is_relative_to(self._folder)):
            raise SetupError(
                f"the service {name} is built from {path}, which is outside the scenario's "
                "folder. Move the scenario to a folder that holds it."
            )
        return str(Path(path).relative_to(self._folder))

    @property
    def volumes(self) -> list[str]:
        """Each starts a trial empty. A folder of the host's gets one only if it holds nothing."""
        mounts = (x for each in self._own.values() for x in each.volumes if not self._runs_here)
        empty = (x for x in mounts if x.type != "bind" or _is_empty(Path(x.source)))
        return list(dict.fromkeys(each.target for each in empty))

    def services(self, typed: Mapping[str, object]) -> Keys:
        found = {}
        for name, container in self._containers.items():
            if name in self._own:
                continue
            hosts, given = container.hosts(name), typed.get(name)
            keys = self._known(container) or self._unobserved(name, container)
            if isinstance(given, dict) and given.get("kind") not in (None, keys.get("kind")):
                keys = {}  # The scenario knows better what it is.
            elif not keys:
                self._left_out += [name] * (given is None)
                continue
            port = keys.get("port") or container.port
            found[name] = keys | {"hosts": [*hosts, *(f"{x}:{port}" for x in hosts if port)]}
        return found

    def _known(self, container: Container) -> Keys:
        binds = (x for x in container.volumes if x.type == "bind")
        inside = {x.target: Path(x.source) for x in binds}
        mounts = {x: y for x, y in inside.items() if y.is_relative_to(self._folder)}
        described = Described(container.image or "", container.env, mounts, self._folder)
        for kind, keys in installed().items():
            if (found := keys.in_place_of(described)) is not None:
                return {"kind": kind, **found}
        return {}

    def _unobserved(self, name: str, container: Container) -> Keys:
        """Nothing for one that no process needs, such as a dashboard."""
        hosts = "|".join(map(re.escape, container.hosts(name)))
        texts = " ".join(x for each in self._own.values() for x in each.env.values())
        named = re.search(rf"(?i)(?<![\w.-])(?:{hosts})(?::(\d+))?(?![\w.-])", texts)
        is_needed = named or any(name in each.depends_on for each in self._own.values())
        port = int(named[1]) if named and named[1] else container.port
        if not (is_needed and port):
            return {}
        env = {name: escape(value) for name, value in container.env.items()}
        command = container.command and list(map(escape, container.command))
        keys = {"image": container.image, "port": port, "env": env, "command": command or None}
        return {"kind": _ANY_OTHER, **keys}

    def notes(self, services: Any) -> Iterator[str]:
        kinds = {x: _mapping(services, x).get("kind") for x in self._containers}
        if unobserved := [name for name, kind in kinds.items() if kind == _ANY_OTHER]:
            yield f"Of the Compose file's services, {listing(unobserved, 12)} ran unobserved."
        if self._left_out:
            yield (
                f"Of the Compose file's services, {listing(self._left_out, 12)} did not run, since "
                "no process is known to connect there."
            )
        binds = (x for each in self._own.values() for x in each.volumes if x.type == "bind")
        if not self._runs_here and (mounts := sorted({x.target for x in binds} - {*self.volumes})):
            yield f"Nothing was mounted at {listing(mounts)}, so the images' files were drilled."


def _is_empty(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def _mapping(keys: object, name: str) -> Keys:
    """What is no mapping is left for the schema to refuse."""
    value = keys.get(name) if isinstance(keys, dict) else None
    return value if isinstance(value, dict) else {}


def _under(typed: Any, derived: Any) -> Any:
    if isinstance(typed, dict) and isinstance(derived, dict):
        return {key: _under(typed.get(key), derived.get(key)) for key in derived | typed}
    return derived if typed is None else typed
