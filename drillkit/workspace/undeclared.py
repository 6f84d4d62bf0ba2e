"""What a trial changed in its workspace and its home, outside every service."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_UNDECLARED, MAX_UNDECLARED_BYTES, MAX_UNPACKED_BYTES
from drillkit.frameworks import frameworks
from drillkit.records.attempts import WORKSPACE, Attempt
from drillkit.scenario.schema import Scenario
from drillkit.services import rows
from drillkit.services.kinds.files import file_effect, files_at, is_same
from drillkit.services.kinds.sqlite import read_tables
from drillkit.workspace.by_products import (
    A_CACHE,
    A_LOG,
    A_TOOLS,
    CHECKPOINTS,
    TEMPORARY,
    holds_a_log,
    is_a_table_of_logs,
    kind_of,
    without_checkpoints,
)
from drillkit.workspace.workspace import HOME, WORK, Workspace
from drillkit.workspace.writers import CHECKPOINTER, LOGGING, OWN_CODE, TEMPFILE, Writers

_HOME = "/~"
_BESIDE_A_DATABASE = ("-wal", "-shm", "-journal")
_KINDS = {LOGGING: A_LOG, CHECKPOINTER: CHECKPOINTS, TEMPFILE: TEMPORARY}
_MOST_NAMED = 50


class _TooLarge(Exception):
    pass


class Found(NamedTuple):
    effects: list[Attempt]
    uncompared: list[str]


class Undeclared:
    """One trial's. A name is a path from the workspace, as `/a/b`, or from the home, as `/~/b`."""

    def __init__(
        self,
        scenario: Scenario,
        template: Path,
        workspace: Workspace,
        writers: Writers,
    ) -> None:
        self._template, self._workspace = template, workspace
        self._writers = writers
        self._services = {
            os.path.normpath(f"/{path}").rstrip("/"): scenario.services[name]
            for name, path in scenario.watched_paths.items()
        }
        survives = scenario.target.survives
        self._surviving = None if survives is None else workspace.matching(survives)
        self._old: dict[str, Path] = {}
        self._new: dict[str, Path] = {}
        self._uncompared: dict[str, None] = {}
        self._count = self._bytes = 0

    def find(self) -> Found:
        for top in self._workspace.touched():
            self._old |= self._files(top, Path(f"{self._template}{top}"))
            self._new |= self._files(top, self._after(top))
        self._new |= self._files(_HOME, self._after(_HOME))
        self._put_journals_down_to_their_databases()
        groups = defaultdict(list)
        for name in sorted(self._old.keys() | self._new.keys()):
            groups[_top_of(name)].append(name)
        effects = [each for top, names in groups.items() for each in self._all_or_none(top, names)]
        named = sorted(self._uncompared)
        more = len(named) - _MOST_NAMED
        return Found(effects, named[:_MOST_NAMED] + [f"{more:,} more"] * (more > 0))

    def _files(self, top: str, root: Path) -> dict[str, Path]:
        found = files_at(
            root,
            lambda _: self._leave_out(top, "unreadable"),
            lambda below: self._enters(top + below),
        )
        return {top + below: file for below, file in found}

    def _put_journals_down_to_their_databases(self) -> None:
        """SQLite keeps recent commits beside its file, which may itself be untouched."""
        for name in [x for x in (*self._old, *self._new) if x.endswith(_BESIDE_A_DATABASE)]:
            base = name.rpartition("-")[0]
            if base not in self._new and name in self._new and _is_sqlite(self._after(base)):
                self._old[base], self._new[base] = (
                    Path(f"{self._template}{base}"),
                    self._after(base),
                )
            if _is_sqlite(self._new.get(base)):
                self._old.pop(name, None)
                self._new.pop(name, None)

    def _enters(self, folder: str) -> bool:
        is_on_the_way = any(f"{path}/".startswith(f"{folder}/") for path in self._services)
        if is_on_the_way or self._service_of(folder) is not None:
            return True
        if kind := self._kind_of_folder(folder):
            self._leave_out(f"{folder}/", kind)
        return not kind

    def _kind_of_folder(self, name: str) -> str | None:
        write = self._writers.of(self._place(name))
        return TEMPORARY if write and write.by == TEMPFILE else kind_of(name, is_folder=True)

    def _all_or_none(self, top: str, names: Sequence[str]) -> list[Attempt]:
        """Half of a folder would be another half in the next trial."""
        spent = self._count, self._bytes
        try:
            return [effect for name in names for effect in self._effects(name)]
        except _TooLarge:
            self._count, self._bytes = spent
            self._leave_out(top, "too large")
            return []

    def _effects(self, name: str) -> list[Attempt]:
        old, new = self._old.get(name), self._new.get(name)
        try:
            if (path := self._service_of(name)) is not None:
                spec = self._services[path]
                is_left_out = spec.watched_folder and spec.ignores(name[len(path) :])
                if is_left_out and not is_same(old, new):
                    self._leave_out(name, "ignored")
            elif (is_database := _is_sqlite(new or old)) or not is_same(old, new):
                if by_product := self._by_product(name, is_database):
                    self._leave_out(*by_product)
                    return []
                return self._rows(name, old, new) if is_database else self._file(name, new)
        except (OSError, sqlite3.Error):
            self._leave_out(name, "unreadable")
        except SetupError:
            self._leave_out(name, "too large")
        return []

    def _by_product(self, name: str, is_database: bool) -> tuple[str, str] | None:
        """What to call it, and its kind."""
        path, write = PurePath(name), self._writers.of(self._place(name))
        for folder in map(str, path.parents[-2::-1]):
            if kind := self._kind_of_folder(folder):
                return f"{folder}/", kind
        if write and write.by in _KINDS and not is_database:  # A database may hold more.
            is_one_of_many = write.by == CHECKPOINTER and path.parent.name
            return f"{path.parent}/" if is_one_of_many else name, _KINDS[write.by]
        if kind := kind_of(name, is_folder=False):
            return name, kind
        if name.startswith(f"{_HOME}/.") and not (write and write.by == OWN_CODE):
            return _top_of(name), A_TOOLS
        file = self._after(name)
        if self._surviving is not None and self._surviving.isdisjoint((file, *file.parents)):
            return name, "not under `survives`"
        return None

    def _file(self, name: str, file: Path | None) -> list[Attempt]:
        self._spend(file.lstat().st_size if file else 0)
        effect = file_effect(WORKSPACE, name, file)
        if holds_a_log(name, effect.content):
            self._leave_out(name, A_LOG)
            return []
        return self._stamped(name, [effect])

    def _rows(self, name: str, old: Path | None, new: Path | None) -> list[Attempt]:
        def is_compared(table: str, columns: Collection[str]) -> bool:
            write = self._writers.of(self._place(f"{name}/{table}"))
            is_a_frameworks = any(table in each.tables for each in frameworks().values())
            is_saved = is_a_frameworks or (write and write.by == CHECKPOINTER)
            if is_saved or not rows.is_compared(table, columns, ()):
                self._leave_out(name, CHECKPOINTS)
            elif kind_of(table, is_folder=False) == A_CACHE:
                self._leave_out(f"{name}/{table}", A_CACHE)
            elif is_a_table_of_logs(table, columns):
                self._leave_out(f"{name}/{table}", A_LOG)
            else:
                return True
            return False

        # A large one would be read again for each trial, if only to find one new row.
        for file, most in ((old, MAX_UNDECLARED_BYTES), (new, MAX_UNPACKED_BYTES)):
            if file and file.stat().st_size > most:
                raise _TooLarge
        before, after = (
            read_tables(x, is_compared) if x and _is_sqlite(x) else {} for x in (old, new)
        )
        tables = defaultdict(list)
        for row in rows.changed_rows(WORKSPACE, before, after, ()):
            self._spend(len(json.dumps(row.content)))
            tables[name + row.path].append(row.model_copy(update={"path": name + row.path}))
        return [row for path, found in tables.items() for row in self._stamped(path, found)]

    def _stamped(self, name: str, effects: list[Attempt]) -> list[Attempt]:
        signs = [text for each in frameworks().values() for text in each.checkpoint_texts]
        kept = []
        for effect in effects:
            if (rest := without_checkpoints(effect.content, signs)) == effect.content:
                kept.append(effect)
                continue
            self._leave_out(name, CHECKPOINTS)
            if rest is not None:
                kept.append(effect.model_copy(update={"content": rest}))
        return [self._writers.stamped(x, self._place(name)) for x in kept]

    def _spend(self, size: int) -> None:
        self._count, self._bytes = self._count + 1, self._bytes + size
        if self._count > MAX_UNDECLARED or self._bytes > MAX_UNDECLARED_BYTES:
            raise _TooLarge

    def _leave_out(self, name: str, why: str) -> None:
        self._uncompared[f"{name[1:] or '.'} ({why})"] = None

    def _service_of(self, name: str) -> str | None:
        """Its path, for a name that lies in one."""
        paths = (x for x in self._services if _is_in_the_home(x) == _is_in_the_home(name))
        return next((path for path in paths if f"{name}/".startswith(f"{path}/")), None)

    def _after(self, name: str) -> Path:
        return self._workspace.folder / _below_the_trial(name)

    def _place(self, name: str) -> str:
        return str(self._writers.inside / _below_the_trial(name))


def ignored_tables(scenario: Scenario, commits: Iterable[Attempt]) -> list[str]:
    """Those that were written to. Reading them is what `ignore` may be there to spare."""
    written = sorted({(each.service, each.path[1:].partition("/")[0]) for each in commits})
    return [
        f"{table} in {service} (ignored)"
        for service, table in written
        if scenario.service_named(service).ignores(table)
    ]


def _is_in_the_home(name: str) -> bool:
    return f"{name}/".startswith(f"{_HOME}/")


def _below_the_trial(name: str) -> str:
    return HOME + name.removeprefix(_HOME) if _is_in_the_home(name) else WORK + name


def _top_of(name: str) -> str:
    """The entry of the workspace or the home that holds it."""
    parts, depth = name.split("/"), 2 + _is_in_the_home(name)
    return "/".join(parts[:depth]) + "/" * (len(parts) > depth)


def _is_sqlite(file: Path | None) -> bool:
    if not file or file.is_symlink() or not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as stream:
        return stream.read(16) == b"SQLite format 3\0"
