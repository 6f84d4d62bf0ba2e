"""The folder that a drill leaves: results.json, report.html and a history for each run."""

import re
from datetime import datetime
from pathlib import Path

from drillkit.records.audit import Audit
from drillkit.records.errors import SetupError
from drillkit.records.history import History
from drillkit.records.results import Results
from drillkit.records.swaps import Contract

RESULTS, REPORT, CONTRACT = "results.json", "report.html", "contract.json"
AUDIT, REDUCERS = "audit.json", "reducers.html"
HISTORIES, CASSETTES = "histories", "cassettes"
_OWN_HISTORY = re.compile(r"(baseline|control|trial|study)-\d+.*\.json")


def new_folder_for(scenario: str) -> Path:
    name = re.sub(r"[^\w.-]+", "-", scenario).strip("-.")[:80] or "drill"
    return Path("reports", f"{name}-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3])


def is_result_folder(path: Path) -> bool:
    return (path / HISTORIES / "baseline-1.json").exists()


class ResultFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def forget_earlier_drill(self) -> None:
        """Or its verdict could pass for that of a drill which then fails to run."""
        histories = (self.path / HISTORIES).glob("*.json")
        earlier = [file for file in histories if _OWN_HISTORY.fullmatch(file.name)]
        own = [self.path / name for name in (RESULTS, REPORT, CONTRACT, AUDIT, REDUCERS)]
        for file in (*own, *earlier):
            file.unlink(missing_ok=True)

    def create(self) -> None:
        try:
            (self.path / HISTORIES).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"cannot write results to {self.path}: {error.strerror}") from None

    def save_history(self, history: History) -> None:
        self._history_file(history.trial.name).write_text(history.model_dump_json(), "utf-8")

    def load_history(self, name: str) -> History:
        return History.model_validate_json(self._history_file(name).read_bytes())

    def save_results(self, results: Results) -> None:
        self._replace(RESULTS, results.model_dump_json(indent=1))

    def load_results(self) -> Results:
        return Results.model_validate_json((self.path / RESULTS).read_bytes())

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
        draft = self.path / f".{name}.part"
        draft.write_text(text, "utf-8")
        return draft.replace(self.path / name)
