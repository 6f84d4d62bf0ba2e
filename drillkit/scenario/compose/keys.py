"""Turns the services of a Compose file into processes and stand-ins. The scenario's keys win."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

from drillkit.common.errors import SetupError
from drillkit.common.wording import listing
from drillkit.records.points import CLIENT
from drillkit.scenario.compose.config import Build, Container, Mount, read_containers
from drillkit.scenario.compose.dockerfiles import last_command
from drillkit.scenario.keys.services import Described, installed
from drillkit.scenario.keys.target import Composed
from drillkit.scenario.mistakes import unknown
from drillkit.scenario.schema import RESERVED_NAMES
from drillkit.scenario.templates import escape

Keys = dict[str, Any]

_FINISHES_FIRST = "service_completed_successfully"
_ANY_OTHER = "container"


def with_compose(data: Keys, asked: Composed, folder: Path) -> tuple[Keys, list[str]]:
    """A scenario's keys with those that its Compose files stand for; and notes for the verdict."""
    listed = read_containers([folder / each for each in asked.compose], asked.pass_env)
    containers = {_own_name(name): each for name, each in listed.items()}
    if len(containers) < len(listed):
        raise SetupError("two services of the Compose file would get one name here; rename one")
    left_out = list(map(_own_name, asked.leave_out))
    if stranger := next((name for name in left_out if name not in containers), None):
        raise SetupError(f"target.leave_out: {unknown('service', stranger, listed)}")
    wanted = {name: each for name, each in containers.items() if name not in left_out}
    target = data["target"]
    system = _System(wanted, folder, target, bool(asked.python))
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


def _own_name(service: str) -> str:
    """One that a scenario allows. The service keeps the file's as a host name."""
    name = service.replace(".", "-")
    return f"{name}-service" if name in (CLIENT, *RESERVED_NAMES) else name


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
        target: Keys,
        runs_here: bool,
    ) -> None:
        """`target` is as the scenario gives it. With `runs_here`, nothing is built."""
        typed, self._typed_env = _mapping(target, "processes"), _mapping(target, "env")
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
        first = (_own_name(x) for x, y in waits if y.condition == _FINISHES_FIRST)
        words = [*(container.entrypoint or ()), *(container.command or ())]
        keys: Keys = {
            "env": {x: escape(y) for x, y in container.env.items() if x not in self._typed_env},
            "replicas": container.replicas,
            "after": [each for each in first if each in self._own],
        }
        if container.port and container.replicas == 1:
            hosts = [each for each in container.hosts if each != name.lower()]
            keys |= {"server": {"port": container.port}, "hosts": hosts}
        context = self._below(name, build.context) if build else "."
        if self._runs_here:
            words = words or (build and last_command(Path(build.context, build.dockerfile))) or []
            keys["workdir"] = None if context == "." else context
        elif build and build.dockerfile_inline:
            raise SetupError(f"the service {name} has a dockerfile_inline. Put that into a file.")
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
        if not (plain := Path(os.path.normpath(path))).is_relative_to(self._folder):
            raise SetupError(
                f"the service {name} is built from {path}, which is outside the scenario's "
                "folder. Move the scenario to a folder that holds it."
            )
        return str(plain.relative_to(self._folder))

    @property
    def volumes(self) -> list[str]:
        """Each starts a trial empty."""
        own = () if self._runs_here else self._own.values()
        empty = (x for each in own for x in each.volumes if _starts_empty(x, each.volumes))
        return list(dict.fromkeys(each.target for each in empty))

    def services(self, typed: Mapping[str, object]) -> Keys:
        found = {}
        for name, container in self._containers.items():
            if name in self._own:
                continue
            hosts, given = container.hosts, typed.get(name)
            keys = self._known(container) or self._unobserved(container)
            keys = {} if given is None and self._is_needless(container) else keys
            if isinstance(given, dict) and given.get("kind") not in (None, keys.get("kind")):
                keys = {}  # The scenario knows better what it is.
            elif not keys:
                self._left_out += [name] * (given is None)
                continue
            port = keys.get("port") or container.port
            found[name] = keys | {"hosts": [*hosts, *(f"{x}:{port}" for x in hosts if port)]}
        return found

    def _is_needless(self, container: Container) -> bool:
        """It only serves one that has a stand-in, as that one's dashboard or database."""
        if any(x.makes_needless(self._described(container)) for x in installed().values()):
            return True
        replaced = [
            x for x in self._containers.values() if not self._build_of(x) and self._known(x)
        ]
        is_theirs, _ = _use_of(container, (x for x in replaced if x is not container))
        return is_theirs and not _use_of(container, self._own.values())[0]

    def _described(self, container: Container) -> Described:
        binds = (x for x in container.volumes if x.type == "bind")
        inside = {x.target: Path(x.source) for x in binds}
        mounts = {x: y for x, y in inside.items() if y.is_relative_to(self._folder)}
        return Described(container.image or "", container.env, mounts, self._folder)

    def _known(self, container: Container) -> Keys:
        described = self._described(container)
        for kind, keys in installed().items():
            if (found := keys.in_place_of(described)) is not None:
                return {"kind": kind, **found}
        return {}

    def _unobserved(self, container: Container) -> Keys:
        """Nothing for one that no process needs, such as a dashboard."""
        is_needed, port = _use_of(container, self._own.values())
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


def _use_of(container: Container, by: Iterable[Container]) -> tuple[bool, int | None]:
    """Whether one of these names it or depends on it, and the port at which."""
    users, hosts = list(by), "|".join(map(re.escape, container.hosts))
    texts = " ".join(x for each in users for x in each.env.values())
    named = re.search(rf"(?i)(?<![\w.-])(?:{hosts})(?::(\d+))?(?![\w.-])", texts)
    is_used = bool(named) or any(container.name in each.depends_on for each in users)
    return is_used, int(named[1]) if named and named[1] else container.port


def _starts_empty(mount: Mount, beside: list[Mount]) -> bool:
    """A folder of the host's does if it holds nothing. A volume with no name below one, such as
    /app/.venv, is only there to keep the image's files in sight."""
    if mount.type == "bind":
        try:
            return not os.listdir(mount.source)
        except NotADirectoryError:
            return False
        except OSError:  # It is missing, or holds a container's data and is root's.
            return True
    binds = (each.target for each in beside if each.type == "bind")
    is_below_one = any(map(PurePath(mount.target).is_relative_to, binds))
    return not (is_below_one and mount.type == "volume" and not mount.source)


def _mapping(keys: object, name: str) -> Keys:
    """What is no mapping is left for the schema to refuse."""
    value = keys.get(name) if isinstance(keys, dict) else None
    return value if isinstance(value, dict) else {}


def _under(typed: Any, derived: Any) -> Any:
    if isinstance(typed, dict) and isinstance(derived, dict):
        return {key: _under(typed.get(key), derived.get(key)) for key in derived | typed}
    return derived if typed is None else typed
