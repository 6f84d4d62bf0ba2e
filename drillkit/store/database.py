"""The SQLite file behind the history. Any number of drills may share it."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from drillkit.common.errors import SetupError, too_new

FORMAT = 1
_APPLICATION = int.from_bytes(b"drlk")
_TIMEOUT_SECONDS = 60

_TABLES = """
CREATE TABLE drills (
    number INTEGER PRIMARY KEY, scenario TEXT NOT NULL, started TEXT NOT NULL, seconds REAL,
    verdict TEXT, "commit" TEXT, seed TEXT, trials INTEGER, findings INTEGER, coverage REAL,
    median_recovery_seconds REAL, slowest_recovery_seconds REAL, repeated_tokens INTEGER,
    folder TEXT
);
CREATE INDEX drills_in_order ON drills (scenario, started);
CREATE TABLE findings (
    id TEXT PRIMARY KEY, scenario TEXT NOT NULL, title TEXT, what TEXT,
    witness TEXT, -- the title of the trial that showed it best
    point TEXT -- where that trial first killed
);
CREATE TABLE sightings (
    finding TEXT REFERENCES findings, drill INTEGER REFERENCES drills,
    is_seen INTEGER, -- 0 where the drill would have shown it, and did not
    is_flaky INTEGER, PRIMARY KEY (finding, drill)
);
CREATE TABLE points (scenario TEXT, name TEXT, tried REAL, PRIMARY KEY (scenario, name));
CREATE TABLE schedules (
    name TEXT PRIMARY KEY, cron TEXT, due REAL, seconds REAL,
    announced TEXT -- as JSON, the concerns that its webhook knows of
)
"""


class Database:
    def __init__(self, file: Path) -> None:
        """Makes the file if there is none, and refuses one that it cannot use."""
        self.file = file
        file.parent.mkdir(parents=True, exist_ok=True)
        with self.transaction() as connection:
            application, version = (
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
            is_empty = not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        if is_empty:
            self._make_tables()
        elif application != _APPLICATION:
            raise SetupError(f"{file} is a database of another program")
        elif version > FORMAT:
            raise SetupError(too_new(file, version))

    @contextlib.contextmanager
    def transaction(self, writes: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            opened = sqlite3.connect(self.file, _TIMEOUT_SECONDS, isolation_level=None)
            with contextlib.closing(opened) as connection, connection:
                connection.row_factory = sqlite3.Row
                # A reader that turned writer would fail at once instead of waiting its turn.
                connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield connection
        except sqlite3.Error as error:
            raise SetupError(f"cannot use the history in {self.file}: {error}") from None

    def _make_tables(self) -> None:
        with self.transaction(writes=True) as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _TABLES.split(";"):
                    connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {_APPLICATION}")
                connection.execute(f"PRAGMA user_version = {FORMAT}")
