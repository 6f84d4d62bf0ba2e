"""A SQLite file in the workspace."""

import contextlib
import json
import os
import re
import shutil
import sqlite3
from collections.abc import AsyncIterator, Callable, Collection
from pathlib import Path, PurePath
from typing import Literal

from pydantic import JsonValue

from drillkit.common.errors import SetupError
from drillkit.common.places import is_in_the_home, located
from drillkit.common.threads import in_a_thread
from drillkit.ownership.names import temporary_folder
from drillkit.records.attempts import SCHEMA, Attempt
from drillkit.scenario.values import RelativePath
from drillkit.services import rows
from drillkit.services.content import content_of
from drillkit.services.kind import Backing, Kind, Reading, StandIn
from drillkit.services.ledger import Ledger

_BESIDE = ("", "-wal", "-journal")
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
_COLUMNS = "SELECT name, pk FROM pragma_table_info(?)"
_DEFINITIONS = """
SELECT own.type, base.name, own.name, own.sql, base.type = 'view'
FROM sqlite_master own JOIN sqlite_master base ON base.name = own.tbl_name COLLATE NOCASE
WHERE own.sql IS NOT NULL AND base.type IN ('table', 'view')
"""
_WORD = re.compile(
    r"""'[^']*' | "[^"]*" | --[^\n]* | /\*.*?\*/ | [(),] | [^\s(),'"]+""", re.S | re.X
)
# `.schema` prints SQLite's own tables too, which only SQLite may create.
_OF_SQLITE = re.compile(r"^CREATE TABLE sqlite_(?:sequence|stat\d) ?\([\w, ]*\);", re.M | re.I)
_MOST_COPIES = 20
_COPYING_IS_QUICKER = 100  # than reading rows, byte for byte


class SqliteService(rows.Database):
    offers = ("path",)

    kind: Literal["sqlite"]
    path: RelativePath

    @property
    def watched_database(self) -> str:
        return self.path


@contextlib.asynccontextmanager
async def _backend(name: str, spec: SqliteService, backing: Backing) -> AsyncIterator[None]:
    _make_template(spec, backing.folder, backing.template)
    yield


def _make_template(spec: SqliteService, folder: Path, template: Path) -> None:
    """With a schema, the file is made anew. Without one, it is the user's, if there is any."""
    if not spec.schema_files:
        return
    if is_in_the_home(spec.path):
        raise SetupError(f"{spec.path} takes no schema, since a trial's home starts empty")
    file = template / spec.path
    if file.parent.resolve() != file.parent:
        raise SetupError(f"cannot make {spec.path}, since its folder is a link in the image")
    file.parent.mkdir(parents=True, exist_ok=True)
    for suffix in _BESIDE:
        Path(f"{file}{suffix}").unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(file)) as database:
        for name in spec.schema_files:
            try:
                database.executescript(_OF_SQLITE.sub("", rows.read_schema(folder / name)))
            except (sqlite3.Error, ValueError) as error:
                raise SetupError(f"{folder / name}: {error}") from None


class SqliteStandIn(StandIn[SqliteService]):
    _before: rows.Tables | None = None
    _tables_seen: frozenset[str] = frozenset()

    async def start(self, workspace: PurePath) -> dict[str, str]:
        return {"path": str(located(workspace, self.spec.path))}

    @contextlib.asynccontextmanager
    async def trial(self, ledger: Ledger, workspace: Path) -> AsyncIterator[None]:
        is_random = self.spec.random_ids and not ledger.trial.plain_ids
        if is_random and (file := located(workspace, self.spec.path)).is_file():
            # A file that is no database is reported when it is read.
            with contextlib.suppress(sqlite3.DatabaseError):
                _move_counters(file)
        yield

    async def final_effects(self, ledger: Ledger, template: Path, workspace: Path) -> list[Attempt]:
        before, after = await self._at_first(template), await self._read(workspace)
        rows.note_names(ledger, self.name, self._tables_seen)
        return list(rows.changed_rows(self.name, before, after, ledger.commits))

    async def interim_effects(
        self, ledger: Ledger, template: Path, workspace: Path, reading: Reading
    ) -> list[Attempt]:
        before, file = await self._at_first(template), located(workspace, self.spec.path)
        last = ledger.memory(self.name, lambda: rows.LastReading(before))
        if (version := (reading.commits, _versions(file))) == last.version:
            return []
        reading.spend(last.size + sum(size for size, _ in version[1]) // _COPYING_IS_QUICKER)
        return last.advance(self.name, await self._read(workspace), version, reading)

    async def _at_first(self, template: Path) -> rows.Tables:
        if self._before is None:
            self._before = await self._read(template)
        return self._before

    async def _read(self, workspace: Path) -> rows.Tables:
        def is_compared(name: str, columns: Collection[str]) -> bool:
            self._tables_seen |= {name}
            return rows.is_compared(name, columns, self.spec.ignore)

        file = located(workspace, self.spec.path)
        try:
            return await in_a_thread(read_tables, file, is_compared, self.name)
        except sqlite3.DatabaseError as error:
            raise SetupError(f"cannot read {self.spec.path} as SQLite: {error}") from None


def read_tables(
    file: Path, is_compared: Callable[[str, Collection[str]], bool], service: str = ""
) -> rows.Tables:
    """From a copy, since even a reader writes beside the file."""
    if not file.is_file():
        return {}
    with temporary_folder() as folder:
        _copy(file, f"{folder}/copy")
        with contextlib.closing(sqlite3.connect(f"{folder}/copy")) as database:
            database.execute("PRAGMA synchronous = off")  # Closing it would wait for the disk.
            database.text_factory = lambda data: data.decode(errors="backslashreplace")
            tables = {}
            for name in _tables_with_rows(database):
                columns = dict(database.execute(_COLUMNS, [name]))
                if is_compared(name, columns):
                    key = [column for column, is_key in columns.items() if is_key]
                    tables[name] = rows.table_of(service, name, key, _rows(database, name))
            if is_compared(SCHEMA, ()):
                tables[SCHEMA] = rows.schema_of(
                    (kind, table, name, _plain_sql(sql))
                    for kind, table, name, sql, of_a_view in database.execute(_DEFINITIONS)
                    if table in tables or (of_a_view and is_compared(table, ()))
                )
            return tables


def _copy(file: Path, copy: str) -> None:
    """Between two tasks, a checkpointer may be writing to it."""
    for _ in range(_MOST_COPIES):
        versions = _versions(file)
        for suffix in _BESIDE:
            Path(copy + suffix).unlink(missing_ok=True)
            if os.path.isfile(source := f"{file}{suffix}"):
                with contextlib.suppress(FileNotFoundError):
                    shutil.copyfile(source, copy + suffix)
        if versions == _versions(file):
            return
    raise sqlite3.DatabaseError("it is being written to")


def _versions(file: Path) -> list[tuple[int, int]]:
    found = []
    for suffix in _BESIDE:
        with contextlib.suppress(FileNotFoundError):
            facts = os.stat(f"{file}{suffix}")
            found.append((facts.st_size, facts.st_ctime_ns))
    return found


def _rows(database: sqlite3.Connection, table: str) -> list[str]:
    found = database.execute(f"SELECT * FROM {_quoted(table)} LIMIT {rows.MAX_ROWS + 1}")
    names = [each[0] for each in found.description]
    return [json.dumps(dict(zip(names, map(_value, row), strict=True))) for row in found]


def _plain_sql(sql: str) -> str:
    """SQLite keeps a definition as it was typed, and a renaming adds quotes."""
    words = (word.strip('"`[]') for word in _WORD.findall(sql) if not word.startswith(("--", "/*")))
    return " ".join(words).replace("( ", "(").replace(" )", ")").replace(" ,", ",")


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


SERVICE = Kind(SqliteService, SqliteStandIn, _backend, shows_every_change=True)
