"""Lives as containers. Each room has an internal network, with the stand-ins on its gateway."""

import asyncio
import contextlib
import os
import signal
import socket
import sys
import uuid
from collections.abc import AsyncIterator, Callable, Iterable
from http import HTTPStatus
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, TypeVar

import docker
import docker.errors
import tenacity
from docker.models.containers import Container
from docker.types import LogConfig, Mount

from drillkit.records.errors import SetupError
from drillkit.runtimes.base import Launch, Room, RunningLife
from drillkit.runtimes.host_image import ensure_image, host_mounts

T = TypeVar("T")

LABEL = "dev.drillkit.drill"
_SIGNAL_BASE = 128  # Docker reports death by signal N as the exit status 128 + N.
_ENGINE_ERRORS = (docker.errors.DockerException, OSError)
_CONNECTIONS = 128  # Each running life keeps one waiting.


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, docker.errors.APIError) and error.is_server_error()


_retrying = tenacity.retry(
    retry=tenacity.retry_if_exception(_is_transient),
    wait=tenacity.wait_exponential(0.1),
    stop=tenacity.stop_after_attempt(4),
    reraise=True,
)


async def _ask_engine(call: Callable[..., T], *args: Any, **options: Any) -> T:
    try:
        return await asyncio.to_thread(_retrying(call), *args, **options)
    except _ENGINE_ERRORS as error:
        reason = getattr(error, "explanation", None) or error
        raise SetupError(f"the Docker engine failed: {reason}") from error


async def _make(call: Callable[..., T], undo: Callable[[T], None], **options: Any) -> T:
    """Create something in the engine. A cancelled drill must not leave it behind."""
    making = asyncio.ensure_future(_ask_engine(call, **options))
    try:
        return await asyncio.shield(making)
    except asyncio.CancelledError:
        await _ask_engine(undo, await making)
        raise


def _remove_container(container: Container) -> None:
    container.remove(force=True)


class DockerRuntime:
    name = "docker"

    def __init__(self, probe_folder: Path, needed: Iterable[Path], images: Iterable[str]) -> None:
        """`needed` are the host's paths that the target runs from, and `images` its own."""
        if sys.platform != "linux":
            raise SetupError("running the caller's environment in Docker needs a Linux host")
        try:
            self.client = docker.from_env(max_pool_size=_CONNECTIONS)
            if not self.client.api.base_url.startswith("http+docker://localhost"):
                raise SetupError("the Docker engine is not on this machine (see DOCKER_HOST)")
            self.image = ensure_image(self.client)
            self.import_paths = {name: self._import_path_in(name) for name in images}
        except _ENGINE_ERRORS as error:
            raise SetupError(f"no Docker engine answers ({_root_cause(error)})") from None
        self.labels = {LABEL: uuid.uuid4().hex}
        self.host_mounts = [
            Mount(str(path), str(path), "bind", read_only=True) for path in host_mounts(needed)
        ]
        inside = str(_ContainerRoom.probe_folder)
        self.probe_mount = Mount(inside, str(probe_folder), "bind", read_only=True)

    def _import_path_in(self, image: str) -> list[str]:
        try:
            variables = self.client.images.get(image).attrs["Config"]["Env"] or ()
        except docker.errors.ImageNotFound:
            raise SetupError(
                f"the image {image} is not on this machine; build it, or run: docker pull {image}"
            ) from None
        return [each.partition("=")[2] for each in variables if each.startswith("PYTHONPATH=")]

    @contextlib.asynccontextmanager
    async def room(self, folder: Path) -> AsyncIterator[Room]:
        network = await _make(
            self.client.networks.create,
            lambda made: made.remove(),
            name=f"drillkit-{uuid.uuid4().hex[:12]}",
            internal=True,
            labels=self.labels,
        )
        try:
            addresses = network.attrs["IPAM"]["Config"][0]
            _require_local(addresses.get("Gateway"))
            yield _ContainerRoom(self, folder, str(network.name), addresses)
        finally:
            await _ask_engine(network.remove)


def _root_cause(error: BaseException) -> str:
    while error.__context__:
        error = error.__context__
    return getattr(error, "strerror", None) or str(error)


def _require_local(gateway: str | None) -> None:
    try:
        socket.create_server((gateway or "invalid.", 0)).close()
    except OSError:
        raise SetupError(
            "the Docker engine's networks cannot be joined from here, "
            "as with rootless Docker, Docker Desktop, or from inside a container"
        ) from None


class _ContainerRoom:
    folder: PurePath = PurePosixPath("/drillkit/room")
    probe_folder: PurePath = PurePosixPath("/drillkit/probe")
    scratch: tuple[str, ...] = ("/tmp", "/dev/shm")

    def __init__(
        self, runtime: DockerRuntime, folder: Path, network_name: str, addresses: dict[str, str]
    ) -> None:
        self.host, self.network = addresses["Gateway"], addresses["Subnet"]
        self._runtime, self._network_name = runtime, network_name
        self._mounts = [runtime.probe_mount, Mount(str(self.folder), str(folder), "bind")]

    @contextlib.asynccontextmanager
    async def start(self, launch: Launch) -> AsyncIterator[RunningLife]:
        env = dict(launch.env)
        if launch.image:
            env["PYTHONPATH"] = ":".join(
                [env["PYTHONPATH"], *self._runtime.import_paths[launch.image]]
            )
        container = await _make(
            self._runtime.client.containers.create,
            _remove_container,
            image=launch.image or self._runtime.image,
            command=list(launch.argv),
            environment=env,
            working_dir=str(launch.cwd),
            user=f"{os.getuid()}:{os.getgid()}",
            hostname="drillkit",
            network=self._network_name,
            dns=["127.0.0.1"],  # or an old engine would look names up outside
            mounts=self._mounts if launch.image else [*self._runtime.host_mounts, *self._mounts],
            tmpfs={"/tmp": "exec,mode=1777"},
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            init=True,  # As process 1, the target could not stop itself at its point.
            labels=self._runtime.labels,
            log_config=LogConfig(type="json-file", config={"max-size": "16m", "max-file": "2"}),
        )
        try:
            await _ask_engine(container.start)
            life = _ContainerLife(container)
            yield life
            if life.has_ended:
                await _ask_engine(_save_output, container, launch)
        finally:
            await _ask_engine(_remove_container, container)


def _save_output(container: Container, launch: Launch) -> None:
    launch.stdout.write_bytes(container.logs(stdout=True, stderr=False))
    launch.stderr.write_bytes(container.logs(stdout=False, stderr=True))


class _ContainerLife:
    def __init__(self, container: Container) -> None:
        self._container = container
        self.has_ended = False

    async def wait(self) -> int:
        status: int = (await _ask_engine(self._container.wait))["StatusCode"]
        self.has_ended = True
        return _SIGNAL_BASE - status if 0 < status - _SIGNAL_BASE < signal.NSIG else status

    async def kill(self) -> None:
        await _ask_engine(self._kill_if_running)

    def _kill_if_running(self) -> None:
        try:
            self._container.kill(signal.SIGKILL)
        except docker.errors.APIError as error:
            if error.status_code != HTTPStatus.CONFLICT:
                raise
