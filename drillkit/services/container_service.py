"""Any other service, as a container that each trial has to itself."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from drillkit.records.errors import SetupError
from drillkit.scenario.services import ContainerService
from drillkit.services.ledger import Ledger, Origin
from drillkit.services.relay import chunks, relay
from drillkit.services.site import Site, StandIn

if TYPE_CHECKING:
    from drillkit.services.containers import Engine, Running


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


class ContainerStandIn(StandIn):
    def __init__(self, name: str, spec: ContainerService, site: Site) -> None:
        self._name, self._site = name, site
        self._pool: ContainerPool = site.backends[name]

    async def start(self, workspace: PurePath) -> dict[str, str]:
        host, self.port = self._site.host, self._site.listen_for_streams(self._talk)
        return {"url": f"http://{host}:{self.port}", "host": host, "port": str(self.port)}

    def port_for(self, claimed: int) -> int:
        return self.port

    @contextlib.asynccontextmanager
    async def trial(self, ledger: Ledger, workspace: Path) -> AsyncIterator[None]:
        async with self._pool.lend() as ledger.holdings[self._name]:
            yield

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ledger = self._site.ledger
        ledger.opened(self._name, Origin(writer.get_extra_info("peername")[1]))
        try:
            server = await asyncio.open_connection(*ledger.holdings[self._name])
        except OSError as error:
            raise SetupError(f"the container of {self._name} does not answer: {error}") from None
        await relay(chunks(reader), server, chunks(server[0]), writer)
