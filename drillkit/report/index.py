"""The rows of the index page."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from drillkit.common.wording import listing
from drillkit.records.audit import Audit
from drillkit.records.gate import Gate
from drillkit.records.results import Results
from drillkit.report.words.audits import headline
from drillkit.store.folder import REPORT


class IndexRow(NamedTuple):
    folder: Path
    title: str
    status: str
    reason: str
    started: datetime | None = None
    """None for a folder that cannot be read."""
    commit: str = ""
    is_in_use: bool = False
    """So it was not rebuilt."""

    @property
    def link(self) -> str:
        return quote(bytes(self.folder / REPORT))


def row_for(folder: Path, found: Gate | Results | Audit) -> IndexRow:
    status: str
    match found:
        case Gate():
            names = listing([entry.scenario for entry in found.entries], 3)
            title, status, commit = f"Gate: {names or 'no scenario'}", found.status, found.commit
        case Results():
            title, status, commit = found.scenario, found.verdict, found.commit
        case Audit():
            title, status, commit = f"Audit: {found.scenario}", headline(found), ""
    return IndexRow(folder, title, status, found.reason, found.started, commit)
