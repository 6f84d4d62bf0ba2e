"""Starts the containers of services, through testcontainers."""

import asyncio
import contextlib
import socket
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import docker.errors
import tenacity
from testcontainers.core.config import testcontainers_config
from testcontainers.core.container import DockerContainer
from testcontainers.core.docker_client import DockerClient

from drillkit.common.errors import SetupError, missing_image
from drillkit.common.wording import last_lines
from drillkit.ownership.claim import Claim
from drillkit.runtimes.engine import address_of, joined

T = TypeVar("T")

START_SECONDS = 120
_SILENCE_SECONDS = 0.1
_CANNOT_RUN = (126, 127)  # as from a shell: not executable, or not found


class Running(NamedTuple):
    container: Any
    address: tuple[str, int]


class Engine:
    """Its containers are reached only by drillkit, and have no way out."""

    def __init__(self, claim: Claim) -> None:
        # Ryuk would have to be pulled, and would remove by a label that is not drillkit's.
        testcontainers_config.ryuk_disabled = True
        self._claim = claim
        self._network: Any = None
        self._containers: list[DockerContainer] = []
        self._lock, self._closing = threading.Lock(), contextlib.ExitStack()
        self._is_closed = False

    async def start(
        self,
        image: str,
        port: int,
        command: Sequence[str] | None,
        env: Mapping[str, str],
        ready: Sequence[str] | None = None,
    ) -> Running:
        container = await _in_thread(self._start, image, port, command, env)
        return await _once_ready(image, container, port, ready)

    async def require_running(self, running: Running) -> None:
        await _in_thread(_require_running, running.container.image, running.container)

    async def run_in(self, running: Running, command: Sequence[str]) -> None:
        status, output = await _in_thread(running.container.exec, list(command))
        if status:
            said = last_lines(output.decode(errors="replace"))
            raise SetupError(f"{command[0]} exited with status {status} in its container:\n{said}")

    async def kill(self, running: Running) -> None:
        wrapped = running.container.get_wrapped_container()
        await _in_thread(wrapped.kill)
        await _in_thread(wrapped.wait)

    async def start_again(self, running: Running, port: int) -> Running:
        """It gets a new address."""
        await _in_thread(running.container.get_wrapped_container().start)
        return await _once_ready(running.container.image, running.container, port, None)

    async def stop(self, running: Running) -> None:
        await _in_thread(self._stop, running.container)

    async def aclose(self) -> None:
        with contextlib.suppress(SetupError):  # It would hide what has ended the drill.
            await _in_thread(self._close)

    def _start(
        self, image: str, port: int, command: Sequence[str] | None, env: Mapping[str, str]
    ) -> DockerContainer:
        with self._lock:  # so that a cancelled drill does not clear up before this is made
            if self._is_closed:
                raise SetupError("the drill has ended")
            container = DockerContainer(image, env=dict(env))
            client = container.get_docker_client().client
            try:
                client.images.get(container.image)
            except docker.errors.ImageNotFound:
                raise missing_image(container.image) from None
            labels = self._claim.join_the_engine()
            self._network = self._network or self._make_network(labels)
            container.with_kwargs(labels=labels, network=self._network.name, dns=["127.0.0.1"])
            container.with_command(list(command or ()))
            if not self._claim.container:
                container.ports[str(port)] = ("127.0.0.1", None)  # type: ignore[assignment]
            self._containers.append(container)
            container.start()
        return container

    def _make_network(self, labels: dict[str, str]) -> Any:
        own = self._claim.container
        network = DockerClient().client.networks.create(
            f"drillkit-{uuid.uuid4().hex[:12]}",
            labels=labels,
            internal=bool(own),  # Such a network can publish no port, but a container can join it.
            options=None if own else {"com.docker.network.bridge.enable_ip_masquerade": "false"},
        )
        self._closing.callback(network.remove)
        if own:
            self._closing.enter_context(joined(network, own.id))
        return network

    def _stop(self, container: DockerContainer) -> None:
        with contextlib.suppress(docker.errors.NotFound):
            container.stop()
        with contextlib.suppress(ValueError):
            self._containers.remove(container)

    def _close(self) -> None:
        with self._lock:
            self._is_closed = True
            for container in self._containers.copy():
                self._stop(container)
            self._closing.close()


async def _in_thread(call: Callable[..., T], *args: Any) -> T:
    try:
        return await asyncio.to_thread(call, *args)
    except (docker.errors.DockerException, OSError) as error:
        reason = getattr(error, "explanation", None) or error
        raise SetupError(
            f"a service's container needs a Docker engine, which failed: {reason}"
        ) from None


async def _once_ready(
    image: str, container: DockerContainer, port: int, ready: Sequence[str] | None
) -> Running:
    await _in_thread(_require_running, image, container)
    running = Running(container, _address_of(container.get_wrapped_container(), port))
    trying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_result(bool),
        wait=tenacity.wait_fixed(0.05),
        stop=tenacity.stop_after_delay(START_SECONDS),
    )
    try:
        await trying(_in_thread, _why_not_ready, image, running, ready)
    except tenacity.RetryError as error:
        raise SetupError(
            f"the container of {image} was not ready on port {port} within {START_SECONDS} s. "
            f"{error.last_attempt.result()}"
        ) from None
    return running


def _address_of(container: Any, port: int) -> tuple[str, int]:
    if published := container.ports.get(f"{port}/tcp"):
        return "127.0.0.1", int(published[0]["HostPort"])
    return address_of(container), port


def _require_running(image: str, container: DockerContainer) -> None:
    (wrapped := container.get_wrapped_container()).reload()
    if wrapped.status != "running":
        raise SetupError(f"the container of {image} has exited. {_its_output(container)}")


def _its_output(container: DockerContainer) -> str:
    said = last_lines(container.get_wrapped_container().logs(tail=100).decode(errors="replace"))
    return f"Its last output:\n{said or '(it printed nothing)'}"


def _why_not_ready(image: str, running: Running, ready: Sequence[str] | None) -> str:
    _require_running(image, running.container)
    if not _listens(running.address):
        return _its_output(running.container)
    status, output = running.container.exec(list(ready)) if ready else (0, b"")
    said = last_lines(output.decode(errors="replace"))
    if status in _CANNOT_RUN:
        raise SetupError(f"the `ready` command cannot be run in {image}:\n{said}")
    return f"Its `ready` command exited with status {status}:\n{said}" if status else ""


def _listens(address: tuple[str, int]) -> bool:
    try:
        # Docker accepts on a server's behalf, and hangs up at once if there is none yet.
        with socket.create_connection(address, _SILENCE_SECONDS) as sock:
            try:
                return bool(sock.recv(1))
            except TimeoutError:
                return True
    except OSError:
        return False
