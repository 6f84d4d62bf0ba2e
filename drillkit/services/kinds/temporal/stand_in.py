"""What the target takes for its Temporal server. The other files need the extra's libraries."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Collection
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from drillkit.services.kind import Backing, Outcome, StandIn
from drillkit.services.kinds.temporal.keys import NAMESPACE, TemporalService
from drillkit.services.ledger import Ledger
from drillkit.services.programs import Needed

if TYPE_CHECKING:
    from drillkit.services.kinds.temporal.calls import Calls
    from drillkit.services.kinds.temporal.relay import Relay

PROGRAM = Needed("temporal", "install the Temporal CLI, such as conda-forge's temporalio-cli")


@contextlib.asynccontextmanager
async def open_server(name: str, spec: TemporalService, backing: Backing) -> AsyncIterator["Relay"]:
    from drillkit.services.kinds.temporal.relay import open_relay
    from drillkit.services.kinds.temporal.server import run_server

    async with run_server(name, spec, PROGRAM, backing) as server, open_relay(server) as relay:
        yield relay


class TemporalStandIn(StandIn[TemporalService]):
    async def start(self, workspace: PurePath) -> dict[str, str]:
        host, port = self.site.host, self.site.listen_for_streams(self._talk)
        self._address = f"{host}:{port}"
        return {"address": self._address, "host": host, "port": str(port), "namespace": NAMESPACE}

    def variables(self, declared: Collection[str]) -> dict[str, str]:
        # gRPC's own clients would take the drill's HTTP proxy, which does not serve this.
        direct = dict.fromkeys(("no_grpc_proxy", "NO_GRPC_PROXY"), self.site.host)
        return {"TEMPORAL_ADDRESS": self._address, "TEMPORAL_NAMESPACE": NAMESPACE} | direct

    @contextlib.asynccontextmanager
    async def trial(self, ledger: Ledger, workspace: Path) -> AsyncIterator[None]:
        from drillkit.services.kinds.temporal.calls import Calls

        async with self.site.backends[self.name].server.namespace() as namespace:
            calls = ledger.holdings[self.name] = Calls(self, ledger, namespace)
            try:
                yield
            finally:
                await calls.close()

    async def next_lease(self, ledger: Ledger) -> float | None:
        return await self._calls(ledger).waits.next_lease()

    async def pass_time(self, ledger: Ledger, seconds: float) -> None:
        await self._calls(ledger).waits.pass_time(seconds)

    async def outcome(self, ledger: Ledger) -> Outcome:
        return await self._calls(ledger).outcome()

    def _calls(self, ledger: Ledger) -> "Calls":
        calls: Calls = ledger.holdings[self.name]
        return calls

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await self.site.backends[self.name].carry(reader, writer, self._calls(self.site.ledger))
