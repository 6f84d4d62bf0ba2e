"""Where stand-ins listen, and what each kind of stand-in has to provide."""

import asyncio
import ipaddress
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path, PurePath
from typing import Any

from drillkit.records.history import Attempt
from drillkit.world.ledger import Ledger, NoAnswer, Witness


class Site:
    """The listening sockets of one bench. They outlast trials; their ledger does not."""

    def __init__(self, host: str, network: str) -> None:
        self.host = host
        self.ports: list[int] = []
        self.ledger = Ledger()
        self._network = ipaddress.ip_network(network)
        self._servers: list[asyncio.Server] = []
        self._connections: set[asyncio.BaseTransport] = set()
        self._life_over = asyncio.Event()
        self.failure: Exception | None = None

    async def listen(self, protocol: Callable[[], asyncio.Protocol]) -> int:
        server = await asyncio.get_running_loop().create_server(
            lambda: _Doorman(self._admit, protocol), self.host, 0, family=socket.AF_INET
        )
        self._servers.append(server)
        self.ports.append(server.sockets[0].getsockname()[1])
        return self.ports[-1]

    async def serve(self, answer: Callable[[], Awaitable[Any]]) -> Any:
        """Run a stand-in's handler. Its own failure must not look like the target's."""
        try:
            return await answer()
        except (NoAnswer, ConnectionError):
            await self._life_over.wait()
            raise asyncio.CancelledError from None
        except Exception as error:
            self.failure = error
            raise

    def hang_up(self) -> None:
        """Drop what a dead life left, so that nothing of it arrives during the next."""
        self.ledger.end_life()
        for connection in self._connections:
            connection.close()
        self._connections.clear()
        self._life_over.set()

    def open_up(self, ledger: Ledger, witness: Witness) -> None:
        self.ledger = ledger
        ledger.begin_life(witness)
        self._life_over = asyncio.Event()

    def close(self) -> None:
        self.hang_up()
        for server in self._servers:
            server.close()

    def _admit(self, transport: asyncio.BaseTransport) -> bool:
        peer = transport.get_extra_info("peername")
        if not peer or ipaddress.ip_address(peer[0]) not in self._network:
            return False
        self._connections.add(transport)
        return True


class _Doorman(asyncio.Protocol):
    """Hands a connection to the real protocol, unless it comes from another bench's network."""

    def __init__(
        self,
        admit: Callable[[asyncio.BaseTransport], bool],
        protocol: Callable[[], asyncio.Protocol],
    ) -> None:
        self._admit, self._protocol = admit, protocol

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if self._admit(transport):
            protocol = self._protocol()
            transport.set_protocol(protocol)
            protocol.connection_made(transport)
        else:
            transport.close()


class StandIn:
    async def start(self, workspace: PurePath) -> dict[str, str]:
        """Returns what `${name.…}` offers. `workspace` is the path that the target sees."""
        raise NotImplementedError

    def final_effects(self, template: Path, workspace: Path) -> list[Attempt]:
        """Effects that are read off at the end of a trial and not seen at the wire."""
        return []
