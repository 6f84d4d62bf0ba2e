"""The runner container: what goes into it, and the line to it."""

import contextlib
import os
import pickle
import socket
import struct
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import docker
import docker.errors
from docker.types import LogConfig, Mount
from docker.utils.socket import STDOUT

import drillkit
from drillkit.options import Options
from drillkit.runtimes.engine import is_podman, is_rootless
from drillkit.scenario.named_files import named_by_services
from drillkit.scenario.schema import Project
from drillkit.store.folder import CASSETTES
from drillkit.workers.fingerprint import cassettes_in
from drillkit.workers.remote.archives import put_files
from drillkit.workers.remote.image import own_metadata
from drillkit.workers.unpacking import unpack
from drillkit.workspace.template import Selection, within_limits

SOCKET_VARIABLE = "DRILLKIT_ENGINE_SOCKET"
VOLUME = Path("/drillkit/volume")
"""The engine can mount parts of this into other containers."""
_SOURCE = Path("/drillkit/source")
_USUAL_SOCKET = "/var/run/docker.sock"
_FRAME = struct.Struct(">BxxxL")  # its stream and its size
_KEPT_BYTES = 4000
_REMOVAL_SECONDS = 20


class RunnerContainer:
    """The engine removes it, with its volume, when it ends."""

    def __init__(self, client: docker.DockerClient, image: str, labels: Mapping[str, str]) -> None:
        self._container = client.containers.create(
            image,
            entrypoint=["python", "-P", "-m", "drillkit.workers.remote"],
            environment={"PYTHONPATH": str(_SOURCE), "XDG_CACHE_HOME": str(VOLUME / "cache")},
            working_dir=os.getcwd(),
            user="0:0",
            stdin_open=True,
            auto_remove=True,
            init=True,
            healthcheck={"test": ["NONE"]},
            network_mode="bridge",
            sysctls={"net.ipv4.ip_forward": "0"},  # It joins the sealed networks.
            mounts=[
                Mount(str(VOLUME), None, "volume"),
                Mount(_USUAL_SOCKET, _socket_of(client), "bind"),
            ],
            security_opt=["label=disable"],  # or SELinux would keep it from the socket
            labels=dict(labels),
            log_config=LogConfig(type="none"),  # Its replies are not for the engine to keep.
        )
        self.id = str(self._container.id)
        self.last_words = bytearray()
        """The end of its standard error."""

    def send_files(self, project: Project, options: Options) -> None:
        """Each to the path that it has here, so that scenarios and messages hold on both sides."""
        files, package = own_metadata(_SOURCE), Path(drillkit.__file__).parent
        for each in Selection(package, include=["__pycache__"]).walk():  # or it compiles each time
            files[_SOURCE / each.relative_to(package.parent)] = each
        files |= {Path(os.path.abspath(x)): x for x in _needed(project, options)}
        put_files(self._container, files)

    def start(self) -> None:
        # A connection for each way, since threads cannot share one that is encrypted.
        self._output = self._container.attach_socket(params={"stdout": 1, "stderr": 1, "stream": 1})
        self._input = self._container.attach_socket(params={"stdin": 1, "stream": 1})
        for each in (self._output, self._input):
            _raw(each).settimeout(None)
        self._container.start()

    def order(self, order: object) -> None:
        _raw(self._input).sendall(pickle.dumps(order))

    def replies(self) -> Iterator[bytes]:
        """Line by line, until it has ended."""
        unfinished = bytearray()
        with contextlib.suppress(struct.error, OSError):
            for stream, more in _frames(self._output):
                if stream == STDOUT:
                    *lines, rest = more.split(b"\n")
                    for line in lines:
                        yield bytes(unfinished + line)
                        unfinished.clear()
                    unfinished += rest
                else:
                    self.last_words += more
                    del self.last_words[:-_KEPT_BYTES]

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            _raw(self._input).shutdown(socket.SHUT_WR)

    def remove(self) -> None:
        with contextlib.suppress(OSError):  # The engine may be at it already.
            self._container.remove(force=True, v=True)
        with contextlib.suppress(OSError):
            self._container.wait(condition="removed", timeout=_REMOVAL_SECONDS)

    def fetch(self, folder: Path) -> None:
        """Copies it to the same path here, if it is there."""
        folder = Path(os.path.abspath(folder))
        with contextlib.suppress(docker.errors.NotFound), tempfile.TemporaryFile() as file:
            file.writelines(self._container.get_archive(str(folder))[0])
            file.seek(0)
            unpack(file, folder.parent)


def cassettes_of(project: Project, options: Options) -> set[Path]:
    """Where answers may be recorded."""
    names = {*project.scenario.models, *project.scenario.embeddings}
    spare = {options.out / CASSETTES / f"{name}.jsonl" for name in names}
    return cassettes_in(project, project.folder) | spare


def _needed(project: Project, options: Options) -> Iterator[Path]:
    folder = project.folder
    yield from (Path.cwd(), folder)
    yield from within_limits(Selection.of(project), [options.out.resolve()])
    checks = (folder / each.rpartition(":")[0] for each in project.scenario.checks)
    # A route such as /etc/hosts is not the name of a file.
    named = (x for x in named_by_services(project) if x.parts[:2] == folder.parts[:2])
    yield from filter(os.path.isfile, (*cassettes_of(project, options), *checks, *named))


def _socket_of(client: docker.DockerClient) -> str:
    """As the engine's own machine knows it. Docker Desktop has it at the usual path there."""
    if named := os.environ.get(SOCKET_VARIABLE):
        return named
    if is_podman(client):
        facts = client.api.get(f"{client.api.base_url}/v4.0.0/libpod/info").json()
        return str(facts["host"]["remoteSocket"]["path"]).removeprefix("unix://")
    own = getattr(client.api.get_adapter(client.api.base_url), "socket_path", None)
    return own if own and is_rootless(client.info()) else _USUAL_SOCKET


def _frames(attached: Any) -> Iterator[tuple[int, bytes]]:
    """The SDK's reader polls the socket, and so waits for ever for what TLS has already read."""
    with _raw(attached).makefile("rb") as file:
        while header := file.read(_FRAME.size):
            stream, size = _FRAME.unpack(header)
            yield stream, file.read(size)


def _raw(attached: Any) -> Any:
    """The SDK wraps a socket that is not encrypted in a file that cannot be written to."""
    return attached._sock if isinstance(attached, socket.SocketIO) else attached  # type: ignore[attr-defined]
