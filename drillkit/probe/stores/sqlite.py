"""Points before SQLite transactions: in a watched database, and in a migration."""

import contextlib
import contextvars
import functools
import os
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..core import Probe, label
from ..imports import when_imported
from .files import Files
from .migrations import store_name
from .sql import tables_written
from .writes import is_below, paths_written

_WRITES = {"INSERT", "UPDATE", "DELETE", "REPLACE", "CREATE", "ALTER", "DROP"}
_VERB = re.compile(r"\s*(\w*)")


def install(probe: Probe, files: Files) -> None:
    when_imported("sqlite3", functools.partial(_watch, probe, files))
    when_imported("aiosqlite.core", functools.partial(_carry_tasks_to_its_thread, probe))


def _carry_tasks_to_its_thread(probe: Probe, aiosqlite: Any) -> None:
    execute = aiosqlite.Connection._execute

    def execute_in_context(connection: Any, *args: Any, **options: Any) -> Any:
        with probe.sources.carrying():
            context = contextvars.copy_context()
        return execute(connection, context.run, *args, **options)

    aiosqlite.Connection._execute = execute_in_context


def _watch(probe: Probe, files: Files, sqlite3: ModuleType) -> None:
    connect = sqlite3.connect

    @functools.wraps(connect)
    def connect_and_trace(database: Any, *args: Any, **options: Any) -> Any:
        connection = connect(database, *args, **options)
        for path in filter(os.path.isfile, paths_written("sqlite3.connect", (database,))):
            service = probe.settings["databases"].get(path)
            probe.tell("database", path=path, service=service)
            if service:
                connection.set_trace_callback(_Watched(probe, service))
                continue
            if is_below(path, files.folders):
                connection.set_authorizer(_telling_of_writes(files, path, sqlite3))
            if probe.marks_steps and is_below(path, probe.settings["migrates_in"]):
                step = functools.partial(probe.step, store_name(path))
                connection.set_trace_callback(_Transactions(step))
        return connection

    sqlite3.connect = sqlite3.dbapi2.connect = connect_and_trace  # type: ignore[attr-defined]


def _telling_of_writes(files: Files, path: str, sqlite3: ModuleType) -> Callable[..., int]:
    """An authorizer sees a statement only once, but a trace would spell out every checkpoint."""
    writes = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}
    creates, allowed, quietly = sqlite3.SQLITE_CREATE_TABLE, sqlite3.SQLITE_OK, contextlib.suppress

    def authorize(action: int, table: str, *_: object) -> int:
        if (action in writes or action == creates) and not table.startswith("sqlite_"):
            with quietly(Exception):  # An error would forbid the statement.
                files.tell_undeclared(f"{path}/{table}", only_of_a_checkpointer=action == creates)
        return int(allowed)

    return authorize


class _Transactions:
    """Goes by the statements alone: holding the connection would keep it from closing."""

    def __init__(self, before_each: Callable[[], None]) -> None:
        self._before_each = before_each
        self._is_open = self._has_written = False

    def __call__(self, statement: str) -> None:
        verb = _VERB.findall(statement[:200])[0].upper()
        if verb in ("BEGIN", "COMMIT", "END", "ROLLBACK"):
            self._is_open, self._has_written = verb == "BEGIN", False
        elif self._writes(verb, statement) and not self._has_written:
            self._has_written = self._is_open
            self._before_each()

    def _writes(self, verb: str, statement: str) -> bool:
        return verb in _WRITES


class _Watched(_Transactions):
    def __init__(self, probe: Probe, service: str) -> None:
        super().__init__(self._reach)
        self._probe, self._service = probe, service
        self._told: set[str] = set()

    def __call__(self, statement: str) -> None:
        had_written = self._has_written
        super().__call__(statement)
        if had_written and not self._has_written:  # The task that commits need not have written.
            self._probe.wrote()

    def _writes(self, verb: str, statement: str) -> bool:
        probe, tables = self._probe, tables_written(statement)
        self._told = self._told if self._has_written else set()
        for table in set(tables) - self._told:
            writer = {"task": probe.acting_task(), "source": probe.sources.stack()}
            probe.tell("commit", service=self._service, table=table, **writer)
            probe.wrote()
        self._told.update(tables)
        return bool(tables)

    def _reach(self) -> None:
        place = f"{self._probe.acting_task()}:{label(self._service)}"
        self._probe.reach("step", self._probe.number("step", place))
