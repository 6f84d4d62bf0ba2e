"""Calls to the Docker engine, with its failures as messages for the user."""

import asyncio
import contextlib
import functools
import os
import socket
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import docker
import docker.errors
import tenacity
from docker.models.containers import Container
from docker.models.networks import Network

from drillkit.common.errors import SetupError

T = TypeVar("T")

_ENGINE_ERRORS = (docker.errors.DockerException, OSError)
_BRIDGE_NAME = "com.docker.network.bridge.name"
_CONNECTIONS = 128  # Each running life keeps one waiting.


def connect() -> docker.DockerClient:
    try:
        return docker.from_env(max_pool_size=_CONNECTIONS)
    except _ENGINE_ERRORS as error:
        raise SetupError(f"no Docker engine answers ({_root_cause(error)})") from None


def why_not_local() -> str | None:
    """None for an engine that mounts this process's files, and whose networks it can listen on."""
    return _remembered_reason(os.environ.get("DOCKER_HOST"))


@functools.cache
def _remembered_reason(address: str | None) -> str | None:
    with contextlib.closing(connect()) as client:
        return _why_not_local(client)


def _why_not_local(client: docker.DockerClient) -> str | None:
    if sys.platform != "linux" or not client.api.base_url.startswith("http+docker://localhost"):
        return "the engine is on another machine"
    with engine_errors():
        if is_podman(client):
            return "the engine is Podman"
        if is_rootless(facts := client.info()):
            return "the engine is rootless"
        networks = client.api.networks(names=["bridge"])
    try:
        os.stat(facts["DockerRootDir"])
    except FileNotFoundError:
        return "the engine has other files"
    except OSError:
        pass  # One that is closed to this user is there.
    bridges = {x["Options"].get(_BRIDGE_NAME) for x in networks if x["Name"] == "bridge"}
    is_near = bridges <= {None, *(name for _, name in socket.if_nameindex())}
    return None if is_near else "the engine has other networks"


def is_podman(client: docker.DockerClient) -> bool:
    return "Libpod-Api-Version" in client.api.get(f"{client.api.base_url}/_ping").headers


def is_rootless(facts: dict[str, Any]) -> bool:
    """`facts` are from the engine's `info()`."""
    return "name=rootless" in (facts.get("SecurityOptions") or ())


@contextlib.contextmanager
def joined(network: Network, container: str) -> Iterator[str]:
    """Gives the container's address there."""
    with engine_errors():
        network.connect(container)
    try:
        assert network.client
        with engine_errors():
            address = address_of(network.client.containers.get(container), network.name)
        yield address
    finally:
        with contextlib.suppress(*_ENGINE_ERRORS):
            network.disconnect(container)


def address_of(container: Container, network: str | None = None) -> str:
    """As of its last `reload`. One that has a single network need not name it."""
    networks = container.attrs["NetworkSettings"]["Networks"]
    (name,) = [network] if network else networks
    return str(networks[name]["IPAddress"])


def _root_cause(error: BaseException) -> str:
    while error.__context__:
        error = error.__context__
    return getattr(error, "strerror", None) or str(error)


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, docker.errors.APIError) and error.is_server_error()


_retrying = tenacity.retry(
    retry=tenacity.retry_if_exception(_is_transient),
    wait=tenacity.wait_exponential(0.1),
    stop=tenacity.stop_after_attempt(4),
    reraise=True,
)


@contextlib.contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except _ENGINE_ERRORS as error:
        reason = getattr(error, "explanation", None) or _root_cause(error)
        raise SetupError(f"the Docker engine failed: {reason}") from error


async def ask_engine(call: Callable[..., T], *args: Any, **options: Any) -> T:
    with engine_errors():
        return await asyncio.to_thread(_retrying(call), *args, **options)


async def make(call: Callable[..., T], undo: Callable[[T], None], **options: Any) -> T:
    """Create something in the engine. A cancelled drill must not leave it behind."""
    making = asyncio.ensure_future(ask_engine(call, **options))
    try:
        return await asyncio.shield(making)
    except asyncio.CancelledError:
        await ask_engine(undo, await making)
        raise


class Lifeline:
    """A request that stays open as long as the engine runs.

    An engine that is restarted stops its containers and then answers again, so that their deaths
    would pass for the target's own.
    """

    def __init__(self, client: docker.DockerClient) -> None:
        with engine_errors():
            self._no_events = client.events(filters={"label": uuid.uuid4().hex})
        self._listening = threading.Thread(target=self._listen, daemon=True)
        self._listening.start()

    def check(self) -> None:
        if not self._listening.is_alive():
            raise SetupError("the Docker engine went away during the drill")

    def close(self) -> None:
        with contextlib.suppress(*_ENGINE_ERRORS):
            self._no_events.close()

    def _listen(self) -> None:
        with contextlib.suppress(Exception):  # However it ends, the engine is gone.
            next(self._no_events, None)
