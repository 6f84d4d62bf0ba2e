"""What the target takes for Chroma: it passes each request on, and gives a write its points."""

import contextlib
import re
from collections.abc import AsyncIterator
from pathlib import Path

from aiohttp import web

from drillkit.records.attempts import SCHEMA, Attempt, Disposition
from drillkit.scenario.templates import as_text, field_of
from drillkit.services import rows
from drillkit.services.content import content_of
from drillkit.services.kind import Reading
from drillkit.services.kinds.chroma.keys import ChromaService
from drillkit.services.kinds.chroma.server import ChromaServer, Reply, name_of, open_chroma
from drillkit.services.ledger import Ledger, Origin
from drillkit.services.web import WebStandIn, origin_of, read_body

_PATH = re.compile(
    r"/api/v2/tenants/(?P<tenant>[^/]+)/databases"
    r"(?:/(?P<database>[^/]+)/collections(?:/(?P<collection>[^/]+)(?:/(?P<action>.+))?)?|/[^/]+)?"
)
_READS = ("get", "query", "search")
_OF_A_COLLECTION = {"POST": "CREATE", "PUT": "MODIFY", "DELETE": "DROP"}


class ChromaStandIn(WebStandIn[ChromaService]):
    @contextlib.asynccontextmanager
    async def trial(self, ledger: Ledger, workspace: Path) -> AsyncIterator[None]:
        async with open_chroma(self.site.backends[self.name]) as ledger.holdings[self.name]:
            yield

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        reply = await self._pass_on(incoming, await read_body(incoming), origin_of(incoming))
        return web.Response(status=reply.status, body=reply.body, content_type=reply.content_type)

    async def _pass_on(self, incoming: web.BaseRequest, body: bytes, origin: Origin) -> Reply:
        ledger = self.site.ledger
        server: ChromaServer = ledger.holdings[self.name]
        found = _PATH.fullmatch(incoming.path)
        asked = incoming.method, incoming.rel_url.raw_path_qs, body
        if not (attempt := await self._write_in(incoming, body, found, server)):
            read = Attempt(service=self.name, method=incoming.method, path=incoming.path)
            await (await ledger.read(read, origin))(Disposition.READ, None)
            return await server.ask(*asked)
        write = await ledger.write(attempt, origin, can_be_late=True)

        async def apply() -> Reply:
            if (reply := await server.ask(*asked)).status >= 400:
                await write(Disposition.REJECTED, None)
                return reply
            server.tenants.update([found["tenant"]] if found else [])
            if on_commit := self.site.on_commit:
                on_commit(write.attempt.task)
            await write(Disposition.COMMITTED, None)
            return reply

        # The server applies it even if the sender is killed meanwhile.
        applied: Reply = await self.site.attend(apply())
        return applied

    async def _write_in(
        self, incoming: web.BaseRequest, body: bytes, found: re.Match[str] | None, at: ChromaServer
    ) -> Attempt | None:
        """None for a read, and for a write to what the scenario ignores."""
        method, action = incoming.method, found and found["action"]
        if method not in _OF_A_COLLECTION or action in _READS:
            return None
        if not (found and found["database"]):  # a tenant, a database, or a reset
            return Attempt(service=self.name, method=method, path=incoming.path[len("/api/v2") :])
        asked = None if found["collection"] else content_of(body)
        given, names = found["collection"] or as_text(field_of(asked, "name")), await at.names()
        name = names.get(given) or name_of(found["tenant"], found["database"], given)
        only_gets = field_of(asked, "get_or_create") and name in names.values()
        self.site.ledger.names[self.name].add(name)
        if only_gets or self.spec.ignores(name):
            return None
        path = rows.commit_path(name) + "/schema" * (not action)
        verb = action.upper() if action else _OF_A_COLLECTION[method]
        return Attempt(service=self.name, method=verb, path=path)

    async def final_effects(self, ledger: Ledger, template: Path, workspace: Path) -> list[Attempt]:
        ledger.names[self.name].add(SCHEMA)
        after = await ledger.holdings[self.name].read(self.name, self.spec.ignores)
        return list(rows.changed_rows(self.name, {}, after, ledger.commits))

    async def interim_effects(
        self, ledger: Ledger, template: Path, workspace: Path, reading: Reading
    ) -> list[Attempt]:
        last = ledger.memory(self.name, lambda: rows.LastReading({}))
        if reading.commits in (0, last.version):
            return []
        reading.spend(last.size)
        now = await ledger.holdings[self.name].read(self.name, self.spec.ignores)
        return last.advance(self.name, now, reading.commits, reading)
