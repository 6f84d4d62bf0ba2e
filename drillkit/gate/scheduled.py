"""One scheduled drill: a gate with a lock, a memory, and someone to tell."""

import contextlib
import dataclasses
import functools
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import filelock

from drillkit.common.errors import SetupError
from drillkit.drill.delivery import delivering
from drillkit.gate.cron import Cron
from drillkit.gate.gate import Terms, run_gate
from drillkit.gate.notices import Event, Notice, changes
from drillkit.gate.webhook import Webhook
from drillkit.options import Options
from drillkit.records.events import Listener
from drillkit.records.gate import Gate
from drillkit.records.past import PastFinding, Standing
from drillkit.redact import without_secrets
from drillkit.report.files import write_index, write_reports
from drillkit.store.database import Database
from drillkit.store.folder import DATABASE, REPORT, new_folder_for
from drillkit.store.logbook import Logbook
from drillkit.store.timetable import Timetable

_RUN = re.compile(r"run-\d{8}-\d{6}-\d{3}")


class Overlap(SetupError):
    pass


@dataclass(frozen=True)
class Schedule:
    name: str
    cron: Cron
    reports: Path
    keep: int
    webhook: Webhook | None = None

    @property
    def folder(self) -> Path:
        return self.reports / self.name

    def next_folder(self) -> Path:
        return new_folder_for("run", self.folder)


def run_scheduled(schedule: Schedule, terms: Terms, options: Options, progress: Listener) -> Gate:
    """`options.out` is the schedule's next folder."""
    with contextlib.ExitStack() as stack:
        with _telling_failure(schedule):
            stack.enter_context(_alone(schedule))
            database = Database(schedule.reports / DATABASE)
            timetable = Timetable(database)
            timetable.begin(schedule.name, schedule.cron.text, datetime.now(UTC))
            terms = dataclasses.replace(terms, untried_first=True)
            options = dataclasses.replace(options, history=database.file)
            gate = run_gate(terms, options, progress, functools.partial(write_reports, options.out))
        stack.enter_context(delivering(gate, options.out))
        with _telling_failure(schedule):
            if gate.entries and all(entry.status != "error" for entry in gate.entries):
                due = schedule.cron.next_after(datetime.now(UTC))
                timetable.finish(schedule.name, due, gate.seconds)
            findings = Logbook(database).findings()
        try:
            _tell(schedule, timetable, gate, options.out.resolve() / REPORT, findings)
        finally:
            # After the news, which a folder that cannot be tidied must not hold back.
            with _telling_failure(schedule):
                still_open = [x for x in findings if x.standing is not Standing.FIXED]
                spare = [options.out, *(Path(x.folder).parent for x in still_open)]
                prune(schedule.folder, schedule.keep, spare)
                write_index(schedule.reports)
    return gate


def _tell(
    schedule: Schedule, timetable: Timetable, gate: Gate, report: Path, findings: list[PastFinding]
) -> None:
    if not schedule.webhook:
        return
    fixed = {each.id for each in findings if each.standing is Standing.FIXED}
    events, known = changes(gate, timetable.announced(schedule.name), fixed)
    if events:
        facts = gate.model_dump(include={"status", "reason", "commit"})
        try:
            schedule.webhook.post(
                Notice(schedule=schedule.name, report=str(report), events=tuple(events), **facts)
            )
        except SetupError as error:
            raise SetupError(f"{error}. {gate.reason} See {report}") from None
    # Only now, so that news which did not get through is sent again next time.
    timetable.announce(schedule.name, known)


def prune(folder: Path, keep: int, spare: Collection[Path]) -> None:
    runs = sorted(x for x in folder.iterdir() if _RUN.fullmatch(x.name) and not x.is_symlink())
    names = {each.name for each in spare}  # The reports may have been moved since.
    for run in runs[:-keep]:
        if run.name not in names:
            shutil.rmtree(run)


@contextlib.contextmanager
def _alone(schedule: Schedule) -> Iterator[None]:
    """The system frees the lock of a drill that was killed."""
    lock = filelock.FileLock(schedule.folder / ".lock", blocking=False)
    try:
        held = lock.acquire()
    except filelock.Timeout:
        raise Overlap(f"the last drill of {schedule.name} is still running") from None
    with held:
        yield


@contextlib.contextmanager
def _telling_failure(schedule: Schedule) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if schedule.webhook:
            text = _in_words(error)
            events = (Event(kind="cannot-run", text=text),)
            reason = "The drill could not run."
            try:
                schedule.webhook.post(
                    Notice(schedule=schedule.name, status="error", reason=reason, events=events)
                )
            except SetupError as unheard:
                raise SetupError(f"{text}; and {unheard}") from None
        raise


def _in_words(error: BaseException) -> str:
    if isinstance(error, SetupError | OSError):
        return without_secrets(str(error))
    if isinstance(error, KeyboardInterrupt):
        return "it was interrupted"
    return f"it ended in {type(error).__name__}"
