"""What must be durable before a step ends, or outside any run: in SQLite or Postgres."""

import contextlib
import importlib
import os
import re
import sqlite3
from collections.abc import Iterator
from typing import Any

from .sealing import GuardError, seal, unseal

_SCHEMA = """CREATE TABLE IF NOT EXISTS drillkit_guard (
    kind TEXT, job TEXT, name TEXT, record TEXT NOT NULL, PRIMARY KEY (job, kind, name))"""
_INSERT = "INSERT INTO drillkit_guard VALUES (?, ?, ?, ?) ON CONFLICT (job, kind, name) DO"
_ONE = "WHERE kind = ? AND job = ? AND name = ?"
_POSTGRES = re.compile(r"postgres(ql)?(\+\w+)?://")
_WAIT_SECONDS = 30


class Store:
    """Each call has a connection of its own, so threads and processes can share a store."""

    def __init__(self, place: str | os.PathLike[str] = "guard.db") -> None:
        """`place` is a file, or a Postgres URL."""
        self._place = os.fspath(place)
        self.is_postgres = bool(_POSTGRES.match(self._place))
        if not self.is_postgres:
            self._place = os.path.abspath(self._place)
        self._has_table = False

    def open(self) -> None:
        """Creates it if need be, and fails if it cannot be reached."""
        self.get("", "", "")

    def add(self, kind: str, job: str, name: str, value: object) -> bool:
        """False if there is one already. Of several that try at once, one succeeds."""
        return self._write(f"{_INSERT} NOTHING", kind, job, name, seal(value)) > 0

    def put(self, kind: str, job: str, name: str, value: object) -> None:
        self._write(f"{_INSERT} UPDATE SET record = excluded.record", kind, job, name, seal(value))

    def remove(self, kind: str, job: str, name: str) -> bool:
        return self._write(f"DELETE FROM drillkit_guard {_ONE}", kind, job, name) > 0

    def forget(self, job: str) -> int:
        return self._write("DELETE FROM drillkit_guard WHERE job = ?", job)

    def get(self, kind: str, job: str, name: str) -> Any:
        return next((value for _, _, value in self._read(_ONE, kind, job, name)), None)

    def all(self, kind: str, job: str | None = None) -> list[tuple[str, str, Any]]:
        """Each as (job, name, value)."""
        if job is None:
            return self._read("WHERE kind = ?", kind)
        return self._read("WHERE kind = ? AND job = ?", kind, job)

    def _read(self, where: str, *values: str) -> list[tuple[str, str, Any]]:
        query = f"SELECT kind, job, name, record FROM drillkit_guard {where} ORDER BY job, name"
        with self._executed(query, values) as cursor:
            rows = cursor.fetchall()
        return [(job, name, unseal(x, f"the stored {kind} {name}")) for kind, job, name, x in rows]

    def _write(self, statement: str, *values: str) -> int:
        with self._executed(statement, values) as cursor:
            return int(cursor.rowcount)

    @contextlib.contextmanager
    def _executed(self, statement: str, values: tuple[str, ...]) -> Iterator[Any]:
        driver: Any = importlib.import_module("psycopg") if self.is_postgres else sqlite3
        try:
            with contextlib.closing(self._connect(driver)) as connection:
                self._make_table(connection, driver)
                statement = statement.replace("?", "%s") if self.is_postgres else statement
                yield connection.execute(statement, values)
        except driver.Error as error:
            said = re.sub(r"://\S+@", "://…@", str(error).strip())
            raise GuardError(f"the guard's store failed: {said}") from None

    def _connect(self, driver: Any) -> Any:
        if self.is_postgres:
            url = _POSTGRES.sub("postgresql://", self._place, count=1)
            return driver.connect(url, autocommit=True, connect_timeout=_WAIT_SECONDS)
        return driver.connect(self._place, isolation_level=None, timeout=_WAIT_SECONDS)

    def _make_table(self, connection: Any, driver: Any) -> None:
        if self._has_table:
            return
        # Postgres refuses it to a user who may not create tables, and to the loser of a race.
        try:
            connection.execute(_SCHEMA)
        except driver.DatabaseError as refusal:
            try:
                connection.execute("SELECT 1 FROM drillkit_guard LIMIT 1")
            except driver.DatabaseError:
                raise refusal from None
        self._has_table = True
