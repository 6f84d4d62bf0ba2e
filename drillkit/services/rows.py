"""What databases share: their keys, and the way from two readings to effects."""

import json
import random
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, JsonValue

from drillkit.common.errors import SetupError
from drillkit.frameworks import frameworks
from drillkit.records.attempts import ROW, SCHEMA, Attempt
from drillkit.scenario.keys.services import Service
from drillkit.scenario.values import Many, RelativePath
from drillkit.services.content import content_of
from drillkit.services.ignoring import IgnoresNames
from drillkit.services.kind import Reading
from drillkit.services.ledger import Ledger

MAX_ROWS = 100_000
_OF_THE_GUARD = "drillkit_guard"
_OF_A_CHECKPOINTER = {"thread_id", "checkpoint_ns"}


class Database(IgnoresNames, Service):
    schema_files: Many[RelativePath] = Field(default=(), alias="schema")
    ignore: Many[str] = ()
    random_ids: bool = True

    @property
    def has_random_ids(self) -> bool:
        return self.random_ids

    def ignores(self, name: str) -> bool:
        return is_ignored(name, self.ignore)


class Table(NamedTuple):
    key: Sequence[str]
    rows: Counter[str]
    """Each as a JSON object."""


Tables = Mapping[str, Table]


def is_compared(name: str, columns: Collection[str], ignore: Sequence[str]) -> bool:
    own = (table for each in frameworks().values() for table in each.bookkeeping_tables)
    signs = (re.findall(r"[^(), ]+", each) for each in (*own, _OF_THE_GUARD))
    is_bookkeeping = any(
        fnmatchcase(name, table) and set(needed) <= set(columns) for table, *needed in signs
    )
    is_bookkeeping |= _OF_A_CHECKPOINTER.issubset(columns)
    return not (is_bookkeeping or is_ignored(name, ignore))


def note_names(ledger: Ledger, service: str, tables: Iterable[str]) -> None:
    """With those that were written to, which may have been dropped since."""
    written = (
        each.path[1:].partition("/")[0] for each in ledger.commits if each.service == service
    )
    ledger.names[service].update(tables, written, [SCHEMA])


def is_ignored(name: str, ignore: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in ignore)


def schema_of(definitions: Iterable[Sequence[str]]) -> Table:
    """From the kind, table, name and definition of each."""
    fields = ("kind", "table", "name", "definition")
    texts = (json.dumps(dict(zip(fields, each, strict=True))) for each in definitions)
    return Table(fields[:3], Counter(texts))


def table_of(service: str, name: str, key: Sequence[str], rows: Sequence[str]) -> Table:
    if len(rows) > MAX_ROWS:
        raise SetupError(
            f"the table {name} has over {MAX_ROWS:,} rows, too many to compare after each trial. "
            f"Seed fewer, or list it under services.{service}.ignore."
        )
    return Table(key, Counter(rows))


def first_id() -> int:
    """Where a counter of keys starts. A retry skips numbers, so they must be compared as ids are;
    and nine digits make them look like ids wherever they are copied to."""
    return random.SystemRandom().randrange(100_000_000, 900_000_000)


def read_schema(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except OSError as error:
        raise SetupError(f"{file}: cannot read this schema: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SetupError(
            f"{file}: this is not UTF-8 text; save it as plain SQL, in UTF-8"
        ) from None


def changed_rows(
    service: str, before: Tables, after: Tables, commits: Sequence[Attempt]
) -> Iterator[Attempt]:
    """Each is laid at the last commit to its table."""
    last_commits = {each.path: each for each in commits if each.service == service}
    for name in sorted(before.keys() | after.keys()):
        old, new = (side.get(name, Table((), Counter())) for side in (before, after))
        added, removed = _rows(new.rows - old.rows), _rows(old.rows - new.rows)
        updated = {_key_of(row, old.key) for row in added} if old.key else set()
        deleted = [{"deleted": row} for row in removed if _key_of(row, old.key) not in updated]
        for row in (*added, *deleted):
            effect = Attempt(service=service, method=ROW, path=f"/{name}", content=row)
            commit = last_commits.get(_defined_by(row) if name == SCHEMA else commit_path(name))
            stamp = {
                x: getattr(commit, x) for x in ("life", "process", "task", "source", "at") if commit
            }
            yield effect.model_copy(update=stamp)


def commit_path(table: str) -> str:
    return "/" + table.rpartition(".")[2].lower()


class LastReading:
    """Of one database in one trial."""

    def __init__(self, tables: Tables) -> None:
        self._tables = {name: table for name, table in tables.items() if name != SCHEMA}
        self.version: object = None
        """Whatever tells that nothing has been written since."""

    @property
    def size(self) -> int:
        return sum(len(row) for table in self._tables.values() for row in table.rows)

    def advance(
        self, service: str, now: Tables, version: object, reading: Reading
    ) -> list[Attempt]:
        names = (self._tables.keys() | now.keys()) - {SCHEMA}
        changed = [f"/{name}" for name in names if self._tables.get(name) != now.get(name)]
        settled = [path[1:] for path in reading.settled(changed)]
        self.version = version if len(settled) == len(changed) else None
        before = {name: self._tables.pop(name) for name in settled if name in self._tables}
        self._tables |= (after := {name: now[name] for name in settled if name in now})
        return list(changed_rows(service, before, after, ()))


def _defined_by(row: JsonValue) -> str:
    definition = row.get("deleted", row) if isinstance(row, dict) else None
    table = definition.get("table") if isinstance(definition, dict) else None
    return commit_path(str(table)) + "/schema"


def _rows(texts: Counter[str]) -> list[JsonValue]:
    return [content_of(text.encode()) for text in sorted(texts.elements())]


def _key_of(row: JsonValue, key: Sequence[str]) -> str:
    return repr([row.get(column) for column in key] if isinstance(row, dict) else row)
