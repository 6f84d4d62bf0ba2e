"""The folder that a drill leaves: results.json, report.html and a history for each run."""

import contextlib
import re
import threading
import time
import uuid
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from drillkit.common.errors import SetupError, too_new
from drillkit.ownership.names import is_abandoned, is_from_here
from drillkit.records.audit import Audit
from drillkit.records.base import Record
from drillkit.records.gate import Gate
from drillkit.records.history import History
from drillkit.records.progress import GateProgress, Progress
from drillkit.records.results import Results
from drillkit.records.swaps import Contract
from drillkit.store.lock import FolderInUse, locked

RESULTS, REPORT, CONTRACT = "results.json", "report.html", "contract.json"
AUDIT, REDUCERS = "audit.json", "reducers.html"
GATE, JUNIT, SUMMARY, INDEX = "gate.json", "junit.xml", "summary.md", "index.html"
SARIF = "drillkit.sarif"
REPORTS, DATABASE = Path("reports"), "drillkit.db"
DEFAULT_HISTORY = REPORTS / DATABASE
HISTORIES, CASSETTES, PROGRESS = "histories", "cassettes", "unfinished-drill.json"
GATE_PROGRESS = "unfinished-gate.json"
_OWN_HISTORY = re.compile(r"(baseline|control|trial|study)-\d+.*\.json")
_OF_A_GATE = GATE, JUNIT, SUMMARY, SARIF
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
    signs = f"{HISTORIES}/baseline-1.json", PROGRESS, GATE_PROGRESS
    return is_a_gate or any((path / each).exists() for each in signs)


def replace_file(file: Path, text: str) -> Path:
    """A reader sees the old text or the new, also where several drills write at once."""
    draft = file.with_name(f".{file.name}.{uuid.uuid4().hex}.part")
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

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """For as long as anything is written here, or one verdict could replace another."""
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(locked(self.path))
            except FolderInUse:
                raise FolderInUse(self.path, self._running_process()) from None
            yield

    def _running_process(self) -> str:
        with contextlib.suppress(SetupError, OSError):
            owner = _load(Progress, self.path / PROGRESS).owner
            if is_from_here(owner) and not is_abandoned(owner):
                return owner.partition("_")[0]
        return ""

    def forget_verdict(self) -> None:
        """Or it could pass for that of a drill which then fails to run."""
        if self.history_names():
            self._remove(REDUCERS, *[CONTRACT] * self._had_a_swap())
        self._remove(RESULTS, REPORT, AUDIT, *_OF_A_GATE * (self.path / GATE).exists())

    def forget_earlier_drill(self) -> None:
        self.mark_finished()
        self.forget_verdict()
        for name in self.history_names():
            self._history_file(name).unlink(missing_ok=True)

    def drills_of_a_gate(self) -> list[str]:
        """The folders that an earlier gate, finished or not, has left in this one."""
        names: set[str | None] = set()
        with contextlib.suppress(SetupError, FileNotFoundError):
            names.update(entry.folder for entry in _load(Gate, self.path / GATE).entries)
        with contextlib.suppress(SetupError, FileNotFoundError):
            names.update(_load(GateProgress, self.path / GATE_PROGRESS).folders)
        return sorted(x.name for x in self.path.iterdir() if x.name in names and x.is_dir())

    def forget_gate_verdict(self) -> None:
        self._remove(REPORT, *_OF_A_GATE)
        self._remove_drafts()

    def forget_earlier_gate(self) -> None:
        if (self.path / HISTORIES).is_dir():
            self.forget_earlier_drill()
        self.mark_finished()
        self.forget_gate_verdict()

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
        self._remove_drafts()

    def _remove_drafts(self) -> None:
        """Those of a drill that was killed."""
        own = (RESULTS, REPORT, CONTRACT, AUDIT, REDUCERS, PROGRESS, *_OF_A_GATE, GATE_PROGRESS)
        for pattern in (f"{HISTORIES}/.*.json.*.part", *(f".{name}.*.part" for name in own)):
            for draft in self.path.glob(pattern):
                draft.unlink(missing_ok=True)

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

    def note_damage(self, trial: str, started: float) -> None:
        if (progress := self.load_progress()) and trial not in progress.damaged:
            damaged = {**progress.damaged, trial: started}
            self.save_progress(progress.model_copy(update={"damaged": damaged}))

    def save_gate_progress(self, progress: GateProgress) -> None:
        self._replace(GATE_PROGRESS, progress.model_dump_json(indent=1))

    def load_gate_progress(self) -> GateProgress | None:
        return _load(GateProgress, file) if (file := self.path / GATE_PROGRESS).exists() else None

    def mark_finished(self) -> None:
        self._remove(PROGRESS, GATE_PROGRESS)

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

    def _remove(self, *names: str) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)

    def _history_file(self, name: str) -> Path:
        return self.path / HISTORIES / f"{name}.json"

    def _replace(self, name: str, text: str) -> Path:
        return replace_file(self.path / name, text)
