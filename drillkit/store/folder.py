"""The folder that a drill leaves: results.json, report.html and a history for each run."""

import contextlib
import os
import re
import threading
import time
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from drillkit.common.errors import SetupError, too_new
from drillkit.ownership.names import is_abandoned, is_from_here, this_process
from drillkit.records.audit import Audit
from drillkit.records.base import Record
from drillkit.records.gate import Gate
from drillkit.records.history import History
from drillkit.records.progress import Progress
from drillkit.records.results import Results
from drillkit.records.swaps import Contract

RESULTS, REPORT, CONTRACT = "results.json", "report.html", "contract.json"
AUDIT, REDUCERS = "audit.json", "reducers.html"
GATE, JUNIT, SUMMARY, INDEX = "gate.json", "junit.xml", "summary.md", "index.html"
SARIF = "drillkit.sarif"
REPORTS, DATABASE = Path("reports"), "drillkit.db"
DEFAULT_HISTORY = REPORTS / DATABASE
HISTORIES, CASSETTES, PROGRESS = "histories", "cassettes", "unfinished-drill.json"
_OWN_HISTORY = re.compile(r"(baseline|control|trial|study)-\d+.*\.json")
_naming = threading.Lock()

R = TypeVar("R", bound=Record)


def folder_name(scenario: str) -> str:
    return re.sub(r"[^\w.-]+", "-", scenario).strip("-.")[:60] or "drill"


def new_folder_for(scenario: str, below: Path = REPORTS) -> Path:
    with _naming:  # Drills in two threads must not get the same millisecond.
        time.sleep(0.001)
        return below / f"{folder_name(scenario)}-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]


def is_result_folder(path: Path) -> bool:
    is_a_gate = all((path / name).exists() for name in (GATE, JUNIT, SUMMARY))
    return is_a_gate or any((path / x).exists() for x in (f"{HISTORIES}/baseline-1.json", PROGRESS))


def replace_file(file: Path, text: str) -> Path:
    """A reader sees the old text or the new, also where several drills write at once."""
    draft = file.with_name(f".{file.name}.{os.getpid()}.part")
    try:
        draft.write_text(text, "utf-8")
        return draft.replace(file)
    except OSError as error:
        raise SetupError(f"cannot write {file}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


def _load(kind: type[R], file: Path) -> R:
    try:
        return kind.model_validate_json(file.read_bytes())
    except ValidationError as error:
        for each in error.errors():
            if each["loc"] == ("format",):
                raise SetupError(too_new(file, each["input"])) from None
        raise SetupError(f"{file} is damaged, or was not written by drillkit") from None


class ResultFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def require_idle(self) -> None:
        """Two drills in one folder would judge each other's histories."""
        try:
            owner = _load(Progress, self.path / PROGRESS).owner
        except (SetupError, OSError):
            return
        if is_from_here(owner) and not (is_abandoned(owner) or owner.startswith(this_process())):
            raise SetupError(
                f"the drill in {self.path} is still running, as process {owner.partition('_')[0]}. "
                f"If that is another program by now, remove {PROGRESS} there to start anew."
            )

    def forget_earlier_drill(self) -> None:
        """Or its verdict could pass for that of a drill which then fails to run."""
        self.require_idle()
        earlier = [self._history_file(name) for name in self.history_names()]
        own = [PROGRESS, RESULTS, REPORT, AUDIT]
        if earlier:
            own += [REDUCERS, *[CONTRACT] * self._had_a_swap()]
        if (self.path / GATE).exists():
            own += [GATE, JUNIT, SUMMARY, SARIF]
        for file in (*(self.path / name for name in own), *earlier):
            file.unlink(missing_ok=True)

    def forget_earlier_gate(self) -> None:
        """With its drills, which this gate may not come to."""
        folders = set()
        with contextlib.suppress(SetupError, FileNotFoundError):
            folders = {entry.folder for entry in _load(Gate, self.path / GATE).entries}
        for each in self.path.iterdir() if folders else ():
            if each.name in folders and each.is_dir():
                ResultFolder(each).forget_earlier_drill()
        if (self.path / HISTORIES).is_dir():
            self.forget_earlier_drill()
        for name in (GATE, REPORT, JUNIT, SUMMARY, SARIF):
            (self.path / name).unlink(missing_ok=True)

    def is_free(self) -> bool:
        """Whether a drill would meet nothing there but what drills leave."""
        own = {RESULTS, REPORT, CONTRACT, AUDIT, REDUCERS, HISTORIES, CASSETTES, PROGRESS}
        if not self.path.is_dir():
            return not self.path.exists()
        names = {each.name for each in self.path.iterdir() if not each.name.startswith(".")}
        return not names or (HISTORIES in names and names <= own)

    def _had_a_swap(self) -> bool:
        """If not, a contract here is one that the user keeps."""
        with contextlib.suppress(SetupError, FileNotFoundError):
            return bool(self.load_results().swap)
        return False

    def create(self) -> None:
        try:
            (self.path / HISTORIES).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"cannot write results to {self.path}: {error.strerror}") from None
        for draft in (self.path / HISTORIES).glob(".*.json.*.part"):  # of a drill that was killed
            draft.unlink()

    def save_history(self, history: History) -> None:
        replace_file(self._history_file(history.trial.name), history.model_dump_json())

    def history_names(self) -> list[str]:
        files = (self.path / HISTORIES).glob("*.json")
        return sorted(file.stem for file in files if _OWN_HISTORY.fullmatch(file.name))

    def load_history(self, name: str) -> History:
        return _load(History, self._history_file(name))

    def save_progress(self, progress: Progress) -> None:
        self._replace(PROGRESS, progress.model_dump_json(indent=1))

    def load_progress(self) -> Progress | None:
        return _load(Progress, file) if (file := self.path / PROGRESS).exists() else None

    def mark_finished(self) -> None:
        (self.path / PROGRESS).unlink(missing_ok=True)

    def save_results(self, results: Results) -> None:
        self._replace(RESULTS, results.model_dump_json(indent=1))

    def load_results(self) -> Results:
        return _load(Results, self.path / RESULTS)

    def save_gate(self, gate: Gate) -> None:
        self._replace(GATE, gate.model_dump_json(indent=1))

    @staticmethod
    def load_from(path: Path) -> Gate | Results | Audit | None:
        """Whatever was concluded in a folder, or in one file, which may have been renamed."""
        if path.is_file():
            with contextlib.suppress(SetupError):
                return _load(Gate, path)
            return _load(Audit, path) if path.name == AUDIT else _load(Results, path)
        kinds: dict[str, type[Gate | Results | Audit]] = {
            GATE: Gate,
            RESULTS: Results,
            AUDIT: Audit,
        }
        return next((_load(y, path / x) for x, y in kinds.items() if (path / x).exists()), None)

    def save_audit(self, audit: Audit) -> None:
        self._replace(AUDIT, audit.model_dump_json(indent=1))

    def save_reducers(self, html: str) -> None:
        self._replace(REDUCERS, html)

    def save_contract(self, contract: Contract) -> None:
        self._replace(CONTRACT, contract.model_dump_json(indent=1))

    def save_report(self, html: str) -> Path:
        return self._replace(REPORT, html)

    def _history_file(self, name: str) -> Path:
        return self.path / HISTORIES / f"{name}.json"

    def _replace(self, name: str, text: str) -> Path:
        return replace_file(self.path / name, text)
