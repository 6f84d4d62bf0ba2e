"""Points between the steps of a migration: before each file is written, and each transaction."""

import functools
import os
import re
import sys
from types import ModuleType
from typing import Any

from .core import Probe
from .imports import when_imported
from .writes import is_below, paths_written

_CHANGES_A_FILE = {"open", "os.rename", "os.remove", "os.truncate", "shutil.rmtree"}
_WRITES = {"INSERT", "UPDATE", "DELETE", "REPLACE", "CREATE", "ALTER", "DROP"}
_MAY_BE_RANDOM = re.compile(r"\w*\d\w*|\btmp\w+")
_VERB = re.compile(r"\s*(\w*)")


def install(probe: Probe, folders: list[str]) -> None:
    """`folders` are those that outlive a kill."""

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in _CHANGES_A_FILE and probe.marks_steps:
            for path in paths_written(event, args)[-1:]:
                if is_below(path, folders):
                    probe.step(_name(path))

    sys.addaudithook(audit)
    when_imported("sqlite3", functools.partial(_watch_sqlite, probe, folders))


def _name(path: str) -> str:
    return _MAY_BE_RANDOM.sub("_", os.path.basename(path))


def _watch_sqlite(probe: Probe, folders: list[str], sqlite3: ModuleType) -> None:
    connect = sqlite3.connect

    @functools.wraps(connect)
    def connect_and_trace(database: Any, *args: Any, **options: Any) -> Any:
        connection = connect(database, *args, **options)
        for path in paths_written("sqlite3.connect", (database,)):
            if probe.marks_steps and is_below(path, folders) and os.path.exists(path):
                connection.set_trace_callback(_Transactions(probe, _name(path)))
        return connection

    sqlite3.connect = sqlite3.dbapi2.connect = connect_and_trace  # type: ignore[attr-defined]


class _Transactions:
    """Goes by the statements alone: holding the connection would keep it from closing."""

    def __init__(self, probe: Probe, name: str) -> None:
        self._probe, self._name = probe, name
        self._is_open = self._has_written = False

    def __call__(self, statement: str) -> None:
        verb = _VERB.findall(statement[:200])[0].upper()
        if verb in ("BEGIN", "COMMIT", "END", "ROLLBACK"):
            self._is_open, self._has_written = verb == "BEGIN", False
        elif verb in _WRITES and not self._has_written:
            self._has_written = self._is_open
            self._probe.step(self._name)
