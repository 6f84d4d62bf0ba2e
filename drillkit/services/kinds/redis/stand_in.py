"""What the target takes for its Redis server: a relay to the one that its trial has."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path, PurePath

from drillkit.records.attempts import Attempt
from drillkit.services.kind import StandIn
from drillkit.services.kinds.redis.keys import RedisService
from drillkit.services.kinds.redis.session import Session
from drillkit.services.kinds.redis.store import Store
from drillkit.services.ledger import Ledger


class RedisStandIn(StandIn[RedisService]):
    async def start(self, workspace: PurePath) -> dict[str, str]:
        host, port = self.site.host, self.site.listen_for_streams(self._talk)
        return {"url": f"redis://{host}:{port}", "host": host, "port": str(port)}

    @contextlib.asynccontextmanager
    async def trial(self, ledger: Ledger, workspace: Path) -> AsyncIterator[None]:
        async with self.site.backends[self.name].lend() as server:
            ledger.holdings[self.name] = Store(self.name, self.spec, server, ledger)
            yield

    async def next_lease(self, ledger: Ledger) -> float | None:
        return await self._store(ledger).next_lease()

    async def pass_time(self, ledger: Ledger, seconds: float) -> None:
        await self._store(ledger).pass_time(seconds)

    async def final_effects(self, ledger: Ledger, template: Path, workspace: Path) -> list[Attempt]:
        return await self._store(ledger).effects()

    def _store(self, ledger: Ledger) -> Store:
        store: Store = ledger.holdings[self.name]
        return store

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        store = self._store(self.site.ledger)
        try:
            server = await store.server.connect()
        except OSError:
            await store.server.check()
            raise
        with contextlib.closing(server):
            await Session(store, server, reader, writer).run()
