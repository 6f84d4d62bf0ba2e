"""A SQLite file in the workspace."""

import asyncio
import contextlib
import json
import shutil
import sqlite3
from collections.abc import AsyncIterator
from pathlib import Path, PurePath

from pydantic import JsonValue

from drillkit.ownership.names import temporary_folder
from drillkit.records.errors import SetupError
from drillkit.records.history import Attempt
from drillkit.scenario.services import SqliteService
from drillkit.world.content import content_of
from drillkit.world.databases import rows
from drillkit.world.ledger import Ledger
from drillkit.world.site import Site, StandIn

_BESIDE = ("", "-wal", "-journal")
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"


def make_template(spec: SqliteService, folder: Path, template: Path) -> None:
    """With a schema, the file is made anew. Without one, it is the user's, if there is any."""
    if not spec.schema_files:
        return
    file = template / spec.path
    if file.parent.resolve() != file.parent:
        raise SetupError(f"cannot make {spec.path}, since its folder is a link in the image")
    file.parent.mkdir(parents=True, exist_ok=True)
    for suffix in _BESIDE:
        Path(f"{file}{suffix}").unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(file)) as database:
        for name in spec.schema_files:
            try:
                database.executescript(rows.read_schema(folder / name))
            except (sqlite3.Error, ValueError) as error:
                raise SetupError(f"{folder / name}: {error}") from None


class SqliteStandIn(StandIn):
    def __init__(self, name: str, spec: SqliteService, site: Site) -> None:
        self._name, self._spec = name, spec
        self._before: rows.Tables | None = None

    async def start(self, workspace: PurePath) -> dict[str, str]:
        return {"path": str(workspace / self._spec.path)}

    @contextlib.asynccontextmanager
    async def trial(self, ledger: Ledger, workspace: Path) -> AsyncIterator[None]:
        is_random = self._spec.random_ids and not ledger.trial.plain_ids
        if is_random and (file := workspace / self._spec.path).is_file():
            # A file that is no database is reported when it is read.
            with contextlib.suppress(sqlite3.DatabaseError):
                _move_counters(file)
        yield

    async def final_effects(self, ledger: Ledger, template: Path, workspace: Path) -> list[Attempt]:
        if self._before is None:
            self._before = await asyncio.to_thread(self._read, template / self._spec.path)
        after = await asyncio.to_thread(self._read, workspace / self._spec.path)
        return list(rows.changed_rows(self._name, self._before, after, ledger.commits))

    def _read(self, file: Path) -> rows.Tables:
        """From a copy, since even a reader writes beside the file."""
        if not file.is_file():
            return {}
        with temporary_folder() as folder:
            for suffix in _BESIDE:
                with contextlib.suppress(FileNotFoundError):
                    shutil.copyfile(f"{file}{suffix}", f"{folder}/copy{suffix}")
            try:
                with contextlib.closing(sqlite3.connect(f"{folder}/copy")) as database:
                    return self._tables(database)
            except sqlite3.DatabaseError as error:
                raise SetupError(f"cannot read {self._spec.path} as SQLite: {error}") from None

    def _tables(self, database: sqlite3.Connection) -> rows.Tables:
        database.text_factory = lambda data: data.decode(errors="backslashreplace")
        tables = {}
        for name in _tables_with_rows(database):
            columns = dict(database.execute("SELECT name, pk FROM pragma_table_info(?)", [name]))
            if rows.is_compared(name, columns, self._spec.ignore):
                found = database.execute(f"SELECT * FROM {_quoted(name)} LIMIT {rows.MAX_ROWS + 1}")
                names = [each[0] for each in found.description]
                texts = [json.dumps(dict(zip(names, map(_value, x), strict=True))) for x in found]
                key = [column for column, is_key in columns.items() if is_key]
                tables[name] = rows.table_of(self._name, name, key, texts)
        return tables


def _tables_with_rows(database: sqlite3.Connection) -> list[str]:
    """A virtual table's shadow tables hold its index, whose bytes differ after any rewrite.

    They stand in for it only where it cannot be read, as for want of an extension.
    """
    names = [name for (name,) in database.execute(_TABLES + " AND rootpage > 0")]
    virtual = [name for (name,) in database.execute(_TABLES + " AND rootpage = 0")]
    readable = [name for name in virtual if _can_read(database, name)]
    shadows = {
        name
        for _, name, kind, *_ in database.execute("PRAGMA table_list")
        if kind == "shadow" and name.rpartition("_")[0] in readable
    }
    return [name for name in (*names, *readable) if name not in shadows]


def _can_read(database: sqlite3.Connection, name: str) -> bool:
    try:
        database.execute(f"SELECT * FROM {_quoted(name)} LIMIT 1").fetchall()
    except sqlite3.OperationalError:
        return False
    return True


def _move_counters(file: Path) -> None:
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        for (name,) in database.execute(_TABLES + " AND sql LIKE '%AUTOINCREMENT%'").fetchall():
            # SQLite goes on from the greater of this and the table's highest key.
            database.execute("DELETE FROM sqlite_sequence WHERE name = ?", [name])
            database.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", [name, rows.first_id()])


def _value(value: str | bytes | float | None) -> JsonValue:
    """JSON is kept as text, in which the order of keys would count."""
    if isinstance(value, str) and value[:1] in ("{", "["):
        value = value.encode()
    return content_of(value) if isinstance(value, bytes) else value


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
