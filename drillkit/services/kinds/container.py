"""Any other service, as a container that each trial has to itself."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from drillkit.common.errors import SetupError
from drillkit.scenario.keys.services import NetworkService
from drillkit.scenario.values import Command, EnvName, EnvValue, Fixed, Port
from drillkit.services.kind import Backing, Kind, StandIn
from drillkit.services.ledger import Ledger, Origin
from drillkit.services.relay import chunks, relay

if TYPE_CHECKING:
    from drillkit.services.containers import Engine, Running


class ContainerService(NetworkService):
    is_observed = False

    kind: Literal["container"]
    image: Fixed[str]
    port: Port
    command: Fixed[Command] | None = None
    env: dict[EnvName, Fixed[EnvValue]] = Field(default_factory=dict)
    ready: Fixed[Command] | None = None
    reset: Fixed[Command] | None = None

    @property
    def ports(self) -> tuple[int, ...]:
        return (self.port,)

    @property
    def images(self) -> list[str]:
        return [self.image]


class ContainerPool:
    def __init__(self, spec: ContainerService, engine: "Engine") -> None:
        self._spec, self._engine = spec, engine
        self._clean: list[Running] = []

    async def fill(self) -> None:
        spec = self._spec
        self._clean.append(
            await self._engine.start(spec.image, spec.port, spec.command, spec.env, spec.ready)
        )

    @contextlib.asynccontextmanager
    async def lend(self) -> AsyncIterator[tuple[str, int]]:
        if not self._clean:
            await self.fill()
        running = self._clean.pop()
        yield running.address
        await self._engine.require_running(running)  # Or its death would be laid on the target.
        if self._spec.reset:
            await self._engine.run_in(running, self._spec.reset)
            self._clean.append(running)
        else:
            await self._engine.stop(running)


class ContainerStandIn(StandIn[ContainerService]):
    async def start(self, workspace: PurePath) -> dict[str, str]:
        host, self.port = self.site.host, self.site.listen_for_streams(self._talk)
        return {"url": f"http://{host}:{self.port}", "host": host, "port": str(self.port)}

    @contextlib.asynccontextmanager
    async def trial(self, ledger: Ledger, workspace: Path) -> AsyncIterator[None]:
        async with self.site.backends[self.name].lend() as ledger.holdings[self.name]:
            yield

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ledger = self.site.ledger
        ledger.opened(self.name, Origin.of(writer))
        try:
            server = await asyncio.open_connection(*ledger.holdings[self.name])
        except OSError as error:
            raise SetupError(f"the container of {self.name} does not answer: {error}") from None
        await relay(chunks(reader), server, chunks(server[0]), writer)


@contextlib.asynccontextmanager
async def _backend(
    name: str, spec: ContainerService, backing: Backing
) -> AsyncIterator[ContainerPool]:
    await (pool := ContainerPool(spec, backing.engine())).fill()
    yield pool


SERVICE = Kind(ContainerService, ContainerStandIn, _backend)
