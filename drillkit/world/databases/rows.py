"""From two readings of a database to effects."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.records.errors import SetupError
from drillkit.records.history import ROW, Attempt
from drillkit.world.content import content_of

MAX_ROWS = 100_000
_OF_LANGGRAPH = ("checkpoint_migrations", "store_migrations", "vector_migrations", "store_vectors")
_OF_THE_GUARD = "drillkit_guard"
_OF_A_CHECKPOINTER = {"thread_id", "checkpoint_ns"}


class Table(NamedTuple):
    key: Sequence[str]
    rows: Counter[str]
    """Each as a JSON object."""


Tables = Mapping[str, Table]


def is_compared(name: str, columns: Collection[str], ignore: Sequence[str]) -> bool:
    is_ignored = any(
        fnmatchcase(name, pattern) for pattern in (*ignore, *_OF_LANGGRAPH, _OF_THE_GUARD)
    )
    return not (is_ignored or _OF_A_CHECKPOINTER.issubset(columns))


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
        commit = last_commits.get("/" + name.rpartition(".")[2].lower())
        stamp = {"life": commit.life, "task": commit.task, "at": commit.at} if commit else {}
        for row in (*added, *deleted):
            yield Attempt(service=service, method=ROW, path=f"/{name}", content=row).model_copy(
                update=stamp
            )


def _rows(texts: Counter[str]) -> list[JsonValue]:
    return [content_of(text.encode()) for text in sorted(texts.elements())]


def _key_of(row: JsonValue, key: Sequence[str]) -> str:
    return repr([row.get(column) for column in key] if isinstance(row, dict) else row)
