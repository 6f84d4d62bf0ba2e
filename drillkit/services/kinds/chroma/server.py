"""The Chroma server of one trial, and what it holds."""

import contextlib
import json
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import aiohttp
from yarl import URL

from drillkit.records.attempts import SCHEMA
from drillkit.services import rows
from drillkit.services.programs import Program, reserved_port, run_program
from drillkit.services.vectors import described

PACKAGE = "chromadb_rust_bindings"
"""The server itself, which chromadb brings. Its command `chroma` would import much else."""

_DEFAULT = ("default_tenant", "default_database")
_RUN = f"import sys, {PACKAGE}; {PACKAGE}.cli(['chroma', 'run', sys.argv[1]])"
_PAGE = 2000
_FIELDS = {"documents": "document", "metadatas": "metadata", "uris": "uri"}
_TIMEOUT = aiohttp.ClientTimeout(total=30)


class Reply(NamedTuple):
    status: int
    content_type: str
    body: bytes


def name_of(tenant: str, database: str, collection: str) -> str:
    return collection if (tenant, database) == _DEFAULT else f"{tenant}.{database}.{collection}"


class ChromaServer:
    def __init__(self, program: Program, port: int, session: aiohttp.ClientSession) -> None:
        self._program, self._url, self._session = program, f"http://127.0.0.1:{port}", session
        self.tenants = {_DEFAULT[0]}
        """Chroma does not list them."""

    async def is_ready(self) -> bool:
        async with self._session.get(f"{self._url}/api/v2/heartbeat") as reply:
            return reply.ok

    async def ask(self, method: str, path: str, body: bytes = b"") -> Reply:
        url, headers = URL(self._url + path, encoded=True), {"Content-Type": "application/json"}
        try:
            async with self._session.request(method, url, data=body, headers=headers) as reply:
                return Reply(reply.status, reply.content_type, await reply.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            self._program.check()
            raise self._program.failure(f"did not answer ({type(error).__name__})") from None

    async def names(self) -> dict[str, str]:
        """Of its collections, by their ids, which are new in each trial."""
        return {about["id"]: name async for name, _, about in self._collections()}

    async def read(self, service: str, ignores: Callable[[str], bool]) -> dict[str, rows.Table]:
        """Each collection is a table, and what it is made with is a row of the schema."""
        tables, definitions = {}, list[str]()
        async for name, path, about in self._collections():
            if not ignores(name):
                items = [json.dumps(each) async for each in self._items(path)]
                tables[name] = rows.table_of(service, name, ["id"], items)
                settings = {"metadata": about["metadata"], "settings": about["configuration_json"]}
                definitions.append(json.dumps({"table": name, **settings}, sort_keys=True))
        schema = {} if ignores(SCHEMA) else {SCHEMA: rows.Table(["table"], Counter(definitions))}
        return tables | schema

    async def _collections(self) -> AsyncIterator[tuple[str, str, Mapping[str, Any]]]:
        for tenant in sorted(self.tenants):
            databases = f"/api/v2/tenants/{quote(tenant, safe='')}/databases"
            for database in await self._json("GET", databases):
                path = f"{databases}/{quote(database['name'], safe='')}/collections"
                for each in await self._json("GET", f"{path}?limit={rows.MAX_ROWS}"):
                    name = name_of(tenant, database["name"], each["name"])
                    yield name, f"{path}/{each['id']}", each

    async def _items(self, collection: str) -> AsyncIterator[dict[str, Any]]:
        for offset in range(0, rows.MAX_ROWS + 1, _PAGE):
            asked = {"include": [*_FIELDS, "embeddings"], "limit": _PAGE, "offset": offset}
            page = await self._json("POST", f"{collection}/get", json.dumps(asked).encode())
            for at, key in enumerate(page["ids"]):
                given = {own: page[x][at] for x, own in _FIELDS.items() if page[x][at] is not None}
                if "metadata" in given:  # Chroma gives its fields in any order.
                    given["metadata"] = dict(sorted(given["metadata"].items()))
                yield {"id": key, **given, "embedding": described(page["embeddings"][at])}
            if len(page["ids"]) < _PAGE:
                return

    async def _json(self, method: str, path: str, body: bytes = b"") -> Any:
        if (reply := await self.ask(method, path, body)).status != 200:
            said = reply.body.decode(errors="replace")
            raise self._program.failure(f"answered {method} {path} with {reply.status}, {said}")
        return json.loads(reply.body)


@contextlib.asynccontextmanager
async def open_chroma(parent: Path) -> AsyncIterator[ChromaServer]:
    with tempfile.TemporaryDirectory(dir=parent) as name, reserved_port() as port:
        folder = Path(name)
        settings = {"listen_address": "127.0.0.1", "port": port, "allow_reset": True}
        (file := folder / "chroma.yaml").write_text(json.dumps(settings | {"persist_path": "data"}))
        argv, env = [sys.executable, "-c", _RUN, str(file)], {"ANONYMIZED_TELEMETRY": "False"}
        async with (
            run_program("Chroma", argv, folder, "", env) as program,
            aiohttp.ClientSession(timeout=_TIMEOUT) as session,
        ):
            await program.until((server := ChromaServer(program, port, session)).is_ready)
            yield server
