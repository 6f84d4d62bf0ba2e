"""What the target takes for its Postgres server: a relay to its trial's own database.

The relay keeps the address the same in every trial, keeps the real login from the target, and
gives a kill point at each commit.
"""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from drillkit.common.errors import SetupError
from drillkit.records.attempts import Attempt
from drillkit.services import rows
from drillkit.services.kind import Reading, StandIn
from drillkit.services.kinds.postgres.keys import PostgresService
from drillkit.services.kinds.postgres.sql import beyond_its_database, written_by
from drillkit.services.ledger import Ledger, LostReply, Origin
from drillkit.services.relay import relay

if TYPE_CHECKING:
    from drillkit.services.kinds.postgres.server import PostgresServer

_ANY_NAME = "drillkit"


class PostgresStandIn(StandIn[PostgresService]):
    @property
    def _server(self) -> "PostgresServer":
        server: PostgresServer = self.site.backends[self.name]
        return server

    async def start(self, workspace: PurePath) -> dict[str, str]:
        host, self._port = self.site.host, self.site.listen_for_streams(self._talk)
        self._tls = self.site.authority.server_for([host, *self.spec.hosts])
        url = f"postgresql://{_ANY_NAME}@{host}:{self._port}/{_ANY_NAME}"
        login = dict.fromkeys(("user", "password", "database"), _ANY_NAME)
        return {"url": url, "host": host, "port": str(self._port), **login}

    @contextlib.asynccontextmanager
    async def trial(self, ledger: Ledger, workspace: Path) -> AsyncIterator[None]:
        async with self._server.database(ledger.trial.plain_ids) as ledger.holdings[self.name]:
            yield

    async def final_effects(self, ledger: Ledger, template: Path, workspace: Path) -> list[Attempt]:
        after = await self._server.read(ledger.holdings[self.name])
        rows.note_names(ledger, self.name, self._server.tables_seen)
        return list(rows.changed_rows(self.name, self._server.before, after, ledger.commits))

    async def interim_effects(
        self, ledger: Ledger, template: Path, workspace: Path, reading: Reading
    ) -> list[Attempt]:
        last = ledger.memory(self.name, lambda: rows.LastReading(self._server.before))
        if reading.commits in (0, last.version):
            return []
        reading.spend(last.size)
        now = await self._server.read_at_once(ledger.holdings[self.name])
        return [] if now is None else last.advance(self.name, now, reading.commits, reading)

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        from drillkit.services.kinds.postgres.wire import Commits, let_in, messages

        ledger, origin = self.site.ledger, Origin.of(writer)
        ledger.opened(self.name, origin)
        restarts = self._server.restarts
        try:
            database = ledger.holdings[self.name]
            server = await let_in((reader, writer), self._server.login, database, self._tls)
        except (EOFError, ssl.SSLError):  # as from a check that the port is open
            return
        except (SetupError, ConnectionError):
            if restarts == self._server.restarts and self._server.is_up:
                raise
            return  # A fault has the server down, so the client is hung up on.
        if server is None:
            return

        def screen(statement: str) -> list[str]:
            if words := beyond_its_database(statement):
                ledger.refuse(f"{words} on {self.name}")
                raise ConnectionResetError
            return written_by(statement, self._server.built_in)

        commits = Commits(screen)

        async def requests() -> AsyncIterator[bytes]:
            async for batch in messages(reader):
                ledger.relayed += 1  # A SELECT may call a function that writes.
                for message in batch:
                    commits.sent(message)
                yield b"".join(map(bytes, batch))

        async def replies() -> AsyncIterator[bytes]:
            async for batch in messages(server[0]):
                for tables in filter(None, map(commits.committed, batch)):
                    if on_commit := self.site.on_commit:
                        on_commit(ledger.sender(origin).task_behind(origin))
                    try:
                        await ledger.commit(self.name, tables, origin)
                    except LostReply:
                        return
                yield b"".join(map(bytes, batch))

        await relay(requests(), server, replies(), writer)
