"""Loads plain SQL, also as pg_dump writes it or as it is written for `psql -f`."""

import re
from pathlib import Path
from typing import Any

import psycopg

from drillkit.common.errors import SetupError
from drillkit.services import rows
from drillkit.services.kinds.postgres.keys import PostgresService
from drillkit.services.kinds.postgres.sql import batches, beyond_its_database

_COPY = re.compile(
    r"^(COPY [^\n]* FROM stdin);\n(.*?)^\\\.$", re.MULTILINE | re.DOTALL | re.IGNORECASE
)
_ONLY_FOR_PSQL = re.compile(
    r"^\\(?:(?:un)?restrict|echo|pset|timing|set +(?:ON_ERROR_STOP|ECHO|QUIET|VERBOSITY))\b.*",
    re.MULTILINE,
)
_CONNECTS = re.compile(r"^\\c(?:onnect)? +(.+)", re.MULTILINE)
_CREATES = re.compile(r"^(?:CREATE|DROP)\s+DATABASE\b[^;]*;", re.MULTILINE | re.IGNORECASE)


async def load_schema(
    database: psycopg.AsyncConnection[Any], file: Path, is_users_server: bool
) -> None:
    parts = _COPY.split(rows.read_schema(file))
    parts[::3] = [_ONLY_FOR_PSQL.sub("", each) for each in parts[::3]]
    if len({name for each in parts[::3] for name in _CONNECTS.findall(each)}) == 1:
        # The database that it makes for itself is the template.
        parts[::3] = [_CREATES.sub("", _CONNECTS.sub("", each)) for each in parts[::3]]
    *blocks, rest = parts
    for statements in parts[::3] if is_users_server else ():
        if words := beyond_its_database(statements):
            raise SetupError(f"{file}: {words} would change your server; leave it out")
    try:
        for statements, copy, data in zip(*[iter(blocks)] * 3, strict=True):
            await _run(database, statements)
            async with database.cursor().copy(copy.encode()) as stream:
                await stream.write(data)
        await _run(database, rest)
    except psycopg.Error as error:
        hint = " Dump with --no-owner --no-privileges." * bool(
            re.match(r'role ".*" does not', str(error))
        )
        hint += PostgresService.hint_for(str(error))
        raise SetupError(f"{file}: {error}.{hint}") from None


async def _run(database: psycopg.AsyncConnection[Any], statements: str) -> None:
    for batch in batches(statements):
        await database.execute(batch.encode())
