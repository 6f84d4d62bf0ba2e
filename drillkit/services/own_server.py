"""The address at which a system's processes reach one of themselves.

It stays the same when that process is started again. Meanwhile a new connection waits, as behind
a load balancer.
"""

import asyncio
import contextlib
from pathlib import PurePath

from drillkit.services.kind import StandIn
from drillkit.services.relay import chunks, relay

_RETRY_SECONDS = 0.02


class OwnServer(StandIn[None]):
    """`ledger.holdings` has the address of the process, while it runs."""

    async def start(self, workspace: PurePath) -> dict[str, str]:
        host, port = self.site.host, self.site.listen_for_streams(self._talk)
        return {"url": f"http://{host}:{port}", "host": host, "port": str(port)}

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        holdings, server = self.site.ledger.holdings, None
        while not server:
            if writer.is_closing():
                return
            with contextlib.suppress(KeyError, OSError):
                server = await asyncio.open_connection(*holdings[self.name])
            await asyncio.sleep(0 if server else _RETRY_SECONDS)
        await relay(chunks(reader), server, chunks(server[0]), writer)
