"""Lives as containers. Each sandbox has an internal network, on which the stand-ins listen."""

import contextlib
import functools
import os
import signal
import socket
import uuid
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from http import HTTPStatus
from pathlib import Path, PurePath, PurePosixPath

import docker
import docker.errors
from docker.models.containers import Container
from docker.models.networks import Network
from docker.types import LogConfig, Mount

from drillkit.common.errors import EngineElsewhere, SetupError
from drillkit.common.threads import in_a_thread
from drillkit.ownership.claim import Claim
from drillkit.probe import bytecode
from drillkit.runtimes.base import Launch, RunningLife, Sandbox
from drillkit.runtimes.bytecode import bytecode_folder
from drillkit.runtimes.container_output import ContainerOutput
from drillkit.runtimes.engine import (
    Lifeline,
    address_of,
    ask_engine,
    connect,
    engine_errors,
    joined,
    make,
    why_not_local,
)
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
        self.client, self._claim = connect(), claim
        self.host_mounts: list[Mount] = []
        if claim.container:  # Its image has all that it has.
            self.image = claim.container.image
        elif reason := why_not_local():
            raise EngineElsewhere(reason)
        else:
            with engine_errors():
                self.image = ensure_image(self.client, needed := list(needed))
            self.host_mounts = [self.mount(x, x, read_only=True) for x in host_mounts(needed)]
        self.has_images, self.volumes = has_images, volumes
        self.labels = claim.join_the_engine()
        self.probe_mount = self.mount(_ContainerSandbox.probe_folder, probe_folder, read_only=True)

    def mount(self, inside: PurePath | str, folder: Path, read_only: bool = False) -> Mount:
        return Mount(str(inside), self._claim.on_the_engine(folder), "bind", read_only=read_only)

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
            with (
                self._address_on(network) as host,
                contextlib.closing(Lifeline(self.client)) as lifeline,
            ):
                sandbox = _ContainerSandbox(self, folder, network, host, lifeline)
                try:
                    yield sandbox
                finally:
                    await sandbox.reclaim()
        finally:
            await ask_engine(network.remove)

    def _address_on(self, network: Network) -> AbstractContextManager[str]:
        """For the stand-ins."""
        if self._claim.container:
            return joined(network, self._claim.container.id)
        gateway = network.attrs["IPAM"]["Config"][0].get("Gateway")
        try:
            socket.create_server((gateway or "invalid.", 0)).close()
        except OSError:
            raise SetupError("the engine's networks cannot be joined from here") from None
        return contextlib.nullcontext(gateway)


class _ContainerSandbox:
    folder: PurePath = PurePosixPath("/drillkit/room")  # Users' cassettes may hold this path.
    probe_folder: PurePath = PurePosixPath("/drillkit/probe")
    scratch: tuple[str, ...] = ("/tmp", "/dev/shm")

    def __init__(
        self,
        runtime: DockerRuntime,
        folder: Path,
        network: Network,
        host: str,
        lifeline: Lifeline,
    ) -> None:
        self.host, self.network = host, network.attrs["IPAM"]["Config"][0]["Subnet"]
        self._runtime, self._network_name = runtime, str(network.name)
        self._own_folder, self._lifeline = folder, lifeline
        if runtime.has_images:
            share_with_all(folder)
        self.volumes = tuple(folder / f"volume-{n}" for n in range(len(runtime.volumes)))
        self._sandbox_mount = runtime.mount(self.folder, folder)
        self._mounts = [runtime.probe_mount, self._sandbox_mount]
        for inside, volume in zip(runtime.volumes, self.volumes, strict=True):
            volume.mkdir()
            self._mounts.append(runtime.mount(inside, volume))

    def address_for_server(self, port: int) -> tuple[str, int]:
        return "0.0.0.0", port

    async def reclaim(self) -> dict[int, int]:
        runtime = self._runtime
        if not runtime.has_images or await in_a_thread(is_within_reach, self._own_folder):
            return {}
        changed = await ask_engine(
            runtime.client.containers.run,
            runtime.image,
            entrypoint=["find", str(self.folder), *_OPEN_UP],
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
            inside = self.probe_folder.with_name(bytecode.FOLDER)
            mounts.append(self._runtime.mount(inside, cached, read_only=True))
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
        return address_of(self._container)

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
            entrypoint=["sh", "-c", f"kill -KILL {pid:d} || true"],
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
