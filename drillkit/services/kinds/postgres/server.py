"""The Postgres server of a drill: a template with the user's schema, and a copy for each trial."""

import contextlib
import itertools
import json
import os
import re
import secrets
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

import psycopg
import tenacity
from psycopg.conninfo import make_conninfo
from psycopg.sql import SQL, Identifier

from drillkit.common.errors import SetupError
from drillkit.ownership.names import is_abandoned, new_name
from drillkit.records.attempts import SCHEMA
from drillkit.services import rows
from drillkit.services.containers import START_SECONDS, Engine, Running
from drillkit.services.kinds.postgres.keys import PostgresService
from drillkit.services.kinds.postgres.schema_files import load_schema
from drillkit.services.kinds.postgres.wire import Login
from drillkit.services.vectors import described

_Connection = psycopg.AsyncConnection[tuple[Any, ...]]

_PORT = 5432
# Earlier releases go by the process id alone. The `db_` keeps them from taking these for theirs.
_PREFIX = "drillkit_db_"
_OF_A_DRILL = re.compile(r"drillkit_(?:db_)?(?P<drill>\d+_[0-9a-f]+_[0-9a-z]+)(?:_\d+)?")
_IN_USE = "SELECT unnest(ARRAY[application_name, datname::text]) FROM pg_stat_activity"
_OWN_DATABASES = "SELECT datname FROM pg_database WHERE pg_get_userbyid(datdba) = current_user"
_QUICK = ("postgres", "-c", "fsync=off", "-c", "max_connections=500")
_TABLES = """
SELECT nspname, relname,
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid),
    ARRAY(SELECT attname::text FROM pg_attribute JOIN pg_index ON indrelid = attrelid
        WHERE attrelid = c.oid AND indisprimary AND attnum = ANY(indkey)),
    ARRAY(SELECT attname::text FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
        WHERE attrelid = c.oid AND typname IN ('vector', 'halfvec') AND typtype = 'b')
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind = 'r' AND nspname !~ '^(pg_|information_schema$)'
    AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e')
"""
_DEFINITIONS = """
WITH own AS (
    SELECT c.oid, relkind, concat_ws('.', nullif(nspname, 'public'), relname) AS name,
        ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid) AS columns
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm') AND nspname !~ '^(pg_|information_schema$)'
        AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e'))
SELECT columns, 'table', name, name, coalesce((
    SELECT string_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod),
        CASE WHEN attnotnull THEN 'NOT NULL' END, CASE WHEN attidentity <> '' THEN 'IDENTITY' END,
        'DEFAULT ' || pg_get_expr(adbin, adrelid)), ', ' ORDER BY attnum)
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = own.oid AND attnum > 0 AND NOT attisdropped), '')
FROM own WHERE relkind IN ('r', 'p')
UNION ALL SELECT columns, 'view', name, name, pg_get_viewdef(oid)
FROM own WHERE relkind IN ('v', 'm')
UNION ALL SELECT columns, 'constraint', name, conname::text, pg_get_constraintdef(c.oid)
FROM own JOIN pg_constraint c ON conrelid = own.oid AND contype <> 'n'
UNION ALL SELECT columns, 'index', name, indexrelid::regclass::text,
    pg_get_indexdef(indexrelid) || CASE WHEN indisvalid THEN '' ELSE ' INVALID' END
FROM own JOIN pg_index ON indrelid = own.oid
WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE (conrelid, conindid) = (indrelid, indexrelid))
UNION ALL SELECT columns, 'trigger', name, tgname::text,
    pg_get_triggerdef(t.oid) || CASE tgenabled WHEN 'D' THEN ' DISABLED' ELSE '' END
FROM own JOIN pg_trigger t ON tgrelid = own.oid AND NOT tgisinternal
"""
# As rows.first_id does, for each sequence that has room.
_MOVE_SEQUENCES = """
setval(seqrelid, coalesce(pg_sequence_last_value(seqrelid), seqstart)
    + 100000000 + (random() * 8e8)::int)
FROM pg_sequence WHERE seqincrement > 0
    AND seqmax - 2000000000 > coalesce(pg_sequence_last_value(seqrelid), seqstart)
"""
_MOVE_LATER_SEQUENCES = f"""
CREATE SCHEMA drillkit;
CREATE FUNCTION drillkit.move_sequences() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM {_MOVE_SEQUENCES} AND seqrelid IN (
        SELECT objid FROM pg_event_trigger_ddl_commands() WHERE command_tag = 'CREATE SEQUENCE');
END $$;
CREATE EVENT TRIGGER drillkit ON ddl_command_end EXECUTE FUNCTION drillkit.move_sequences();
"""
_LEAVE_SEQUENCES = "DROP EVENT TRIGGER IF EXISTS drillkit"
_BUILT_IN = """
SELECT proname::text FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace
UNION SELECT word FROM pg_get_keywords()
"""
_OF_PGVECTOR = {
    *("vector", "halfvec", "sparsevec", "vector_dims", "vector_norm", "subvector"),
    *("inner_product", "l2_norm", "l2_normalize", "binary_quantize"),
    *(f"{each}_distance" for each in ("cosine", "l1", "l2", "hamming", "jaccard")),
}


class PostgresServer:
    def __init__(self, name: str, spec: PostgresService, engine: Engine) -> None:
        self._name, self._spec, self._engine = name, spec, engine
        self._template = _PREFIX + new_name()
        self._password = secrets.token_hex(16)
        self._numbers = itertools.count(1)
        self._made: list[str] = []
        self.before: rows.Tables = {}
        self.tables_seen: set[str] = set()
        """In any of its databases, compared or not."""
        self.built_in: frozenset[str] = frozenset()
        """The words that are no function of the user's."""
        self.is_up, self.restarts = False, 0

    async def start(self) -> None:
        if self._spec.server_env:
            self._conninfo = _named_server(self._spec.server_env)
            # This session lasts as long as the drill, and shows other drills that it is alive.
            named = make_conninfo(self._conninfo, application_name=self._template)
            self._log_in(await _connect(named))
            await self._drop_abandoned()
        else:
            env = {"POSTGRES_PASSWORD": self._password}
            await self._join(await self._engine.start(self._spec.image, _PORT, _QUICK, env))

    async def kill(self) -> None:
        self.is_up = False
        await self._admin.close()
        await self._engine.kill(self._running)

    async def restart(self) -> None:
        await self._join(await self._engine.start_again(self._running, _PORT))
        self.restarts += 1

    async def aclose(self) -> None:
        """A server that is down goes with its container."""
        if self.is_up:
            async with self._admin:
                for name in self._made[::-1]:
                    await self._drop(name)

    async def _drop_abandoned(self) -> None:
        """The server is asked too, since a clone of this machine has its names but not its pids."""
        databases = await self._drills_by_name(_OWN_DATABASES)
        alive = set((await self._drills_by_name(_IN_USE)).values())  # Later, so that none is missed
        for name, drill in databases.items():
            if drill not in alive and is_abandoned(drill):
                self._made.append(name)
                await self._drop(name)

    async def _drills_by_name(self, query: str) -> dict[str, str]:
        names = await (await self._admin.execute(query)).fetchall()
        return {x[0]: x["drill"] for (name,) in names if (x := _OF_A_DRILL.fullmatch(name or ""))}

    async def _join(self, running: Running) -> None:
        self._running, (host, port) = running, running.address
        self._conninfo = make_conninfo(
            host=host, port=port, user="postgres", password=self._password, sslmode="disable"
        )
        self._log_in(await _until_ready(_connect)(self._conninfo))

    def _log_in(self, admin: _Connection) -> None:
        info, given = admin.info, admin.info.get_parameters()
        self._admin, self.is_up = admin, True
        self.login = Login(
            host=info.host,
            port=info.port,
            user=info.user,
            password=info.password,
            tls=given.get("sslmode", "prefer") if admin.pgconn.ssl_in_use else None,
            roots=given.get("sslrootcert"),
        )

    async def make_template(self, folder: Path) -> None:
        await self._create(self._template, "template0")
        for file in (folder / name for name in self._spec.schema_files):
            async with await self._connect(self._template) as database:
                await load_schema(database, file, is_users_server=bool(self._spec.server_env))
        if self._spec.random_ids and self._admin.info.parameter_status("is_superuser") == "on":
            async with await self._connect(self._template) as database:
                await database.execute(_MOVE_LATER_SEQUENCES)
        self.before = await self.read(self._template)
        words = await (await self._admin.execute(_BUILT_IN)).fetchall()
        self.built_in = frozenset(word for (word,) in words) | _OF_PGVECTOR

    @contextlib.asynccontextmanager
    async def database(self, plain_ids: bool) -> AsyncIterator[str]:
        name = f"{self._template}_{next(self._numbers)}"
        await self._create(name, self._template)
        if self._spec.random_ids:
            async with await self._connect(name) as database:
                await database.execute(
                    _LEAVE_SEQUENCES if plain_ids else "SELECT" + _MOVE_SEQUENCES
                )
        yield name
        await self._drop(name)

    async def read(self, database_name: str) -> rows.Tables:
        ignore = self._spec.ignore
        async with await self._connect(database_name) as database:
            tables = await self._rows(database)
            if rows.is_compared(SCHEMA, (), ignore):
                found = await (await database.execute(_DEFINITIONS)).fetchall()
                own = (
                    each for columns, *each in found if rows.is_compared(each[1], columns, ignore)
                )
                tables[SCHEMA] = rows.schema_of(own)
        return tables

    async def read_at_once(self, database_name: str) -> rows.Tables | None:
        """Only the rows. None if the server is down, or a table is locked by one who waits."""
        with contextlib.suppress(psycopg.OperationalError, psycopg.errors.UndefinedTable):
            async with await self._connect(database_name) as database:
                await database.execute("SET lock_timeout = '100ms'")
                return await self._rows(database)
        return None

    async def _rows(self, database: _Connection) -> dict[str, rows.Table]:
        tables = {}
        await database.execute("SET TIME ZONE UTC")
        found = await (await database.execute(_TABLES)).fetchall()
        for schema, table, columns, key, vectors in found:
            name = table if schema == "public" else f"{schema}.{table}"
            self.tables_seen.add(name)
            if rows.is_compared(name, columns, self._spec.ignore):
                query = SQL("SELECT to_jsonb(whole.*)::text FROM ONLY {} whole LIMIT {}")
                read = await database.execute(
                    query.format(Identifier(schema, table), rows.MAX_ROWS + 1)
                )
                texts = [_with_described(vectors, text) for (text,) in await read.fetchall()]
                tables[name] = rows.table_of(self._name, name, key, texts)
        return tables

    async def _connect(self, database: str) -> _Connection:
        return await _connect(make_conninfo(self._conninfo, dbname=database))

    async def _create(self, name: str, template: str) -> None:
        self._made.append(name)
        await self._admin.execute(
            SQL("CREATE DATABASE {} TEMPLATE {}").format(Identifier(name), Identifier(template))
        )

    async def _drop(self, name: str) -> None:
        await self._admin.execute(
            SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(Identifier(name))
        )
        self._made.remove(name)


@contextlib.asynccontextmanager
async def open_postgres(
    name: str, spec: PostgresService, folder: Path, engine: Engine
) -> AsyncIterator[PostgresServer]:
    try:
        async with contextlib.aclosing(PostgresServer(name, spec, engine)) as server:
            await server.start()
            await server.make_template(folder)
            yield server
    except psycopg.Error as error:
        raise SetupError(f"the Postgres server of {name} failed: {error}".strip()) from None


def _with_described(vectors: Sequence[str], row: str) -> str:
    """pgvector gives a vector as the text of a JSON list."""
    if not vectors:
        return row
    fields = json.loads(row)
    return json.dumps(fields | {x: described(json.loads(fields[x])) for x in vectors if fields[x]})


def _named_server(variable: str) -> str:
    if not (url := os.environ.get(variable, "").strip()):
        raise SetupError(f"server_env names {variable}, which is not set")
    try:
        # SQLAlchemy names its driver in the scheme.
        return make_conninfo(re.sub(r"^(\w+)\+\w+://", r"\1://", url))
    except psycopg.Error:  # Its message would quote the password.
        raise SetupError(
            f"{variable} is not a URL such as postgresql://USER:PASSWORD@HOST/DATABASE"
        ) from None


async def _connect(conninfo: str) -> _Connection:
    return await psycopg.AsyncConnection.connect(conninfo, autocommit=True, connect_timeout=10)


_until_ready = tenacity.retry(
    retry=tenacity.retry_if_exception_type(psycopg.OperationalError),
    wait=tenacity.wait_fixed(0.1),
    stop=tenacity.stop_after_delay(START_SECONDS),
    reraise=True,
)
