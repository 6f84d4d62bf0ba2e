"""Lives as containers. Each sandbox has an internal network, with the stand-ins on its gateway."""

import asyncio
import contextlib
import functools
import os
import signal
import socket
import uuid
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from http import HTTPStatus
from pathlib import Path, PurePath, PurePosixPath

import docker
import docker.errors
from docker.models.containers import Container
from docker.types import LogConfig, Mount

from drillkit.common.errors import SetupError
from drillkit.ownership.claim import Claim
from drillkit.probe import bytecode
from drillkit.runtimes.base import Launch, RunningLife, Sandbox
from drillkit.runtimes.bytecode import bytecode_folder
from drillkit.runtimes.container_output import ContainerOutput
from drillkit.runtimes.engine import Lifeline, ask_engine, connect, engine_errors, make
from drillkit.runtimes.host_image import ensure_image, host_mounts
from drillkit.runtimes.sharing import is_within_reach, share_with_all

_SIGNAL_BASE = 128  # Docker reports death by signal N as the exit status 128 + N.
# What an entrypoint needs to prepare folders and step down from root.
_OF_AN_IMAGE = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"]
_OPEN_UP = [
    *("-type", "d", "!", "-perm", "-777", "-exec", "chmod", "a+rwx", "{}", "+", "-o"),
    *("-type", "f", "!", "-perm", "-666", "-printf", r"%i %m\n"),
    *("-exec", "chmod", "a+rwX,+t", "{}", "+"),
]


def _remove_container(container: Container) -> None:
    container.remove(force=True, v=True)


class DockerRuntime:
    name = "docker"

    def __init__(
        self,
        claim: Claim,
        probe_folder: Path,
        needed: Iterable[Path] = (),
        has_images: bool = False,
        volumes: Sequence[str] = (),
    ) -> None:
        """`needed` are the host's paths that the target runs from."""
        self.client = connect()
        with engine_errors():
            self.image = ensure_image(self.client, needed := list(needed))
        self.has_images, self.volumes = has_images, volumes
        self.labels = claim.join_the_engine()
        self.host_mounts = [
            Mount(str(path), str(path), "bind", read_only=True) for path in host_mounts(needed)
        ]
        inside = str(_ContainerSandbox.probe_folder)
        self.probe_mount = Mount(inside, str(probe_folder), "bind", read_only=True)

    @contextlib.asynccontextmanager
    async def sandbox(self, folder: Path) -> AsyncIterator[Sandbox]:
        network = await make(
            self.client.networks.create,
            lambda made: made.remove(),
            name=f"drillkit-{uuid.uuid4().hex[:12]}",
            internal=True,
            labels=self.labels,
        )
        try:
            addresses = network.attrs["IPAM"]["Config"][0]
            _require_local(addresses.get("Gateway"))
            with contextlib.closing(Lifeline(self.client)) as lifeline:
                sandbox = _ContainerSandbox(self, folder, str(network.name), addresses, lifeline)
                try:
                    yield sandbox
                finally:
                    await sandbox.reclaim()
        finally:
            await ask_engine(network.remove)


def _require_local(gateway: str | None) -> None:
    try:
        socket.create_server((gateway or "invalid.", 0)).close()
    except OSError:
        raise SetupError(
            "the Docker engine's networks cannot be joined from here, "
            "as with rootless Docker, Docker Desktop, or from inside a container"
        ) from None


class _ContainerSandbox:
    folder: PurePath = PurePosixPath("/drillkit/room")  # Users' cassettes may hold this path.
    probe_folder: PurePath = PurePosixPath("/drillkit/probe")
    scratch: tuple[str, ...] = ("/tmp", "/dev/shm")

    def __init__(
        self,
        runtime: DockerRuntime,
        folder: Path,
        network_name: str,
        addresses: dict[str, str],
        lifeline: Lifeline,
    ) -> None:
        self.host, self.network = addresses["Gateway"], addresses["Subnet"]
        self._runtime, self._network_name = runtime, network_name
        self._own_folder, self._lifeline = folder, lifeline
        if runtime.has_images:
            share_with_all(folder)
        self.volumes = tuple(folder / f"volume-{n}" for n in range(len(runtime.volumes)))
        self._sandbox_mount = Mount(str(self.folder), str(folder), "bind")
        self._mounts = [runtime.probe_mount, self._sandbox_mount]
        for inside, volume in zip(runtime.volumes, self.volumes, strict=True):
            volume.mkdir()
            self._mounts.append(Mount(inside, str(volume), "bind"))

    def address_for_server(self, port: int) -> tuple[str, int]:
        return "0.0.0.0", port

    async def reclaim(self) -> dict[int, int]:
        runtime = self._runtime
        if not runtime.has_images or await asyncio.to_thread(is_within_reach, self._own_folder):
            return {}
        changed = await ask_engine(
            runtime.client.containers.run,
            runtime.image,
            ["find", str(self.folder), *_OPEN_UP],
            mounts=[*runtime.host_mounts, self._sandbox_mount],
            network_mode="none",
            labels=runtime.labels,
            log_config=LogConfig(type="json-file"),
            remove=True,
        )
        return {int(inode): int(mode, 8) for inode, mode in map(bytes.split, changed.splitlines())}

    @contextlib.asynccontextmanager
    async def start(self, launch: Launch) -> AsyncIterator[RunningLife]:
        mounts = [*(() if launch.image else self._runtime.host_mounts), *self._mounts]
        if cached := bytecode_folder(launch.lineage):
            inside = str(self.probe_folder.with_name(bytecode.FOLDER))
            mounts.append(Mount(inside, str(cached), "bind", read_only=True))
        container = await make(
            self._runtime.client.containers.create,
            _remove_container,
            image=launch.image or self._runtime.image,
            entrypoint=list(launch.argv),
            environment=dict(launch.env),
            working_dir=str(launch.cwd),
            user=None if launch.image else f"{os.getuid()}:{os.getgid()}",
            healthcheck={"test": ["NONE"]},
            hostname="drillkit",
            network=self._network_name,
            dns=["127.0.0.1"],  # or an old engine would look names up outside
            mounts=mounts,
            tmpfs={"/tmp": "exec,mode=1777"},
            read_only=True,
            cap_drop=["ALL"],
            cap_add=_OF_AN_IMAGE if launch.image else [],
            security_opt=["no-new-privileges"],
            init=True,  # As process 1, the target could not stop itself at its point.
            labels=self._runtime.labels,
            log_config=LogConfig(type="none"),
        )
        try:
            output = ContainerOutput(launch)
            await output.attach(container)
            await ask_engine(container.start)
            life = _ContainerLife(container, self._runtime)
            yield life
            if life.has_ended:
                await output.save()
        finally:
            await ask_engine(_remove_container, container)
        self._lifeline.check()


class _ContainerLife:
    group = None

    def __init__(self, container: Container, runtime: DockerRuntime) -> None:
        self._container, self._runtime = container, runtime
        self.has_ended = False

    @functools.cached_property
    def host(self) -> str:
        with engine_errors():
            self._container.reload()
        (network,) = self._container.attrs["NetworkSettings"]["Networks"].values()
        return str(network["IPAddress"])

    async def wait(self) -> int:
        status: int = (await ask_engine(self._container.wait))["StatusCode"]
        self.has_ended = True
        return _SIGNAL_BASE - status if 0 < status - _SIGNAL_BASE < signal.NSIG else status

    async def kill(self) -> None:
        await ask_engine(_if_running, self._container.kill, signal.SIGKILL)

    async def kill_child(self, pid: int) -> None:
        """From a container that shares its processes, since its image need not have a `kill`."""
        runtime = self._runtime
        await ask_engine(
            runtime.client.containers.run,
            runtime.image,
            ["sh", "-c", f"kill -KILL {pid:d} || true"],
            mounts=runtime.host_mounts,
            pid_mode=f"container:{self._container.id}",
            network_mode="none",
            labels=runtime.labels,
            remove=True,
        )

    async def terminate(self) -> None:
        await ask_engine(_if_running, self._container.kill, signal.SIGTERM)

    async def freeze(self) -> None:
        await ask_engine(_if_running, self._container.pause)

    async def thaw(self) -> None:
        await ask_engine(_if_running, self._container.unpause)


def _if_running(act: Callable[..., object], *args: object) -> None:
    try:
        act(*args)
    except docker.errors.APIError as error:
        if error.status_code != HTTPStatus.CONFLICT:
            raise
