"""Writes a result folder's reports from what it stores, and an index over many folders."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.records.audit import Audit
from drillkit.records.gate import Gate
from drillkit.records.results import Results
from drillkit.report import html
from drillkit.report.index import IndexRow, row_for
from drillkit.report.junit import junit
from drillkit.report.markdown import summary
from drillkit.report.sarif import sarif
from drillkit.store.folder import (
    AUDIT,
    GATE,
    INDEX,
    JUNIT,
    RESULTS,
    SARIF,
    SUMMARY,
    ResultFolder,
    replace_file,
)
from drillkit.store.lock import FolderInUse, held_still

_OWN_PAGE = " · drillkit</title>".encode()


def write_reports(path: Path, concluded: Gate | Results | Audit) -> Path:
    """Returns the place of report.html. The caller has locked the folder."""
    folder = ResultFolder(path)
    if isinstance(concluded, Gate):
        replace_file(path / JUNIT, junit(concluded))
        replace_file(path / SUMMARY, summary(concluded))
        replace_file(path / SARIF, sarif(concluded))
        drills = {
            entry.folder: ResultFolder(path / entry.folder).load_results()
            for entry in concluded.entries
            if entry.folder
        }
        for name, results in drills.items():
            _write_reducers(ResultFolder(path / name), results.audit)
        page = html.render_gate(concluded, drills)
    elif isinstance(concluded, Results):
        _write_reducers(folder, concluded.audit)
        page = html.render(concluded)
    else:
        _write_reducers(folder, concluded)
        page = html.render_audit(concluded)
    return folder.save_report(page).resolve()


def rebuild(path: Path) -> Path | None:
    """From a result folder or a file in one. None if there are no results. Raises `FolderInUse`."""
    folder = path if path.is_dir() else path.parent
    with contextlib.ExitStack() as locks:
        locks.enter_context(held_still(folder))
        concluded = ResultFolder.load_from(folder if path.name == AUDIT else path)
        for entry in concluded.entries if isinstance(concluded, Gate) else ():
            if entry.folder:
                locks.enter_context(held_still(folder / entry.folder))
        return write_reports(folder, concluded) if concluded else None


def result_folders(root: Path) -> Iterator[Path]:
    """A gate's own drills are part of it, and not listed."""
    for folder, below, files in os.walk(root):
        if {GATE, RESULTS, AUDIT}.intersection(files) and Path(folder) != root:
            below.clear()
            yield Path(folder)
        below[:] = sorted(name for name in below if not name.startswith("."))


def write_index(root: Path, rebuilds: bool = False) -> tuple[Path, list[IndexRow]]:
    """One folder that cannot be read is listed as such, and does not keep the others out."""
    if (index := root / INDEX).exists() and _OWN_PAGE not in index.read_bytes():
        raise SetupError(f"{index} is not drillkit's, and is left alone; use another folder")
    rows = []
    for folder in result_folders(root):
        try:
            is_in_use = rebuilds and not _is_rebuilt(folder)
            if concluded := ResultFolder.load_from(folder):
                row = row_for(folder.relative_to(root), concluded)
                rows.append(row._replace(is_in_use=is_in_use))
        except (SetupError, OSError) as error:
            rows.append(IndexRow(folder.relative_to(root), folder.name, "error", str(error)))
    if not rows:
        raise SetupError(f"there are no results in {root}")
    rows.sort(key=lambda row: row.started.timestamp() if row.started else 0, reverse=True)
    return replace_file(index, html.render_index(rows)).resolve(), rows


def _is_rebuilt(folder: Path) -> bool:
    """Whoever uses a folder writes its reports too."""
    try:
        return bool(rebuild(folder))
    except FolderInUse:
        return False


def _write_reducers(folder: ResultFolder, audit: Audit | None) -> None:
    if audit and audit.is_audited:
        folder.save_reducers(html.render_reducers(audit))
