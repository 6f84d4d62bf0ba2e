"""`drillkit history` and `drillkit report`."""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from drillkit.cli import exits, flags
from drillkit.common.errors import SetupError

_LEFT_ALONE = "Note: {} is in use, so its reports are left to the drill there."


@click.command()
@click.argument("scenario", metavar="[NAME]", required=False)
@click.option(
    "--history",
    "file",
    type=click.Path(path_type=Path),
    default="reports/drillkit.db",
    help="The database, or its folder. Default: reports/drillkit.db.",
)
@click.option(
    "--csv", "drills_csv", type=flags.FILE, help="Write a row for each drill to this file."
)
@click.option("--findings-csv", type=flags.FILE, help="Write a row for each finding to this file.")
@click.option(
    "--overdue-after",
    type=flags.duration,
    metavar="TIME",
    help="Also exit 3 if no drill has begun for this long, such as 26h.",
)
@click.option("--forget", metavar="SCHEDULE", help="No longer expect drills of this schedule.")
def history(
    scenario: str | None,
    file: Path,
    drills_csv: Path | None,
    findings_csv: Path | None,
    overdue_after: float | None,
    forget: str | None,
) -> None:
    """Show findings and trends over past drills. Exits 3 if a scheduled drill is overdue."""
    with exits.errors_as_exit_status():
        from drillkit.records.past import PastDrill, PastFinding
        from drillkit.report.history import finding_row, schedule_row, trends, write_csv
        from drillkit.report.terminal import Terminal
        from drillkit.scenario.mistakes import unknown
        from drillkit.store.database import Database
        from drillkit.store.folder import DATABASE
        from drillkit.store.logbook import Logbook
        from drillkit.store.timetable import Timetable

        if not (file := file / DATABASE if file.is_dir() else file).exists():
            raise SetupError(f"there is no history in {file}: no drill has been recorded there")
        logbook, timetable = Logbook(database := Database(file)), Timetable(database)
        if forget and not timetable.forget(forget):
            raise SetupError(unknown("schedule", forget, [x.name for x in timetable.bookings()]))
        drills, findings = logbook.drills(scenario), logbook.findings(scenario)
        if scenario and not drills:
            names = sorted({each.scenario for each in logbook.drills()})
            raise SetupError(unknown("scenario", scenario, names))
        if drills_csv:
            write_csv(PastDrill, drills, drills_csv)
        if findings_csv:
            write_csv(PastFinding, findings, findings_csv)
        now, bookings, terminal = datetime.now(UTC), timetable.bookings(), Terminal()
        terminal.section("Scenarios", trends(drills) if drills else [])
        terminal.section("Findings", [finding_row(each) for each in findings])
        terminal.section("Schedules", [schedule_row(each, now) for each in bookings])
        late = [f"the schedule {each.name}" for each in bookings if each.is_overdue(now)]
        if overdue_after and not any(now - x.started < timedelta(0, overdue_after) for x in drills):
            late.append(f"no drill has begun for {timedelta(0, overdue_after)}")
        for each in late:
            click.echo(f"Overdue: {each}.")
    sys.exit(exits.INCONCLUSIVE if late else 0)


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path), default="reports")
def report(path: Path) -> None:
    """Rebuild the reports of a result folder; or of all below PATH, with an index of them."""
    with exits.errors_as_exit_status():
        from drillkit.report.files import rebuild, write_index
        from drillkit.report.text import printable
        from drillkit.store.folder import AUDIT, GATE, REPORT, RESULTS
        from drillkit.store.lock import FolderInUse

        try:
            page = rebuild(path)
        except FolderInUse:
            # As between the drills of a watch. A renamed file's page would be another one.
            page = (path.parent if path.name in (AUDIT, GATE, RESULTS) else path) / REPORT
            if not page.is_file():
                raise
            click.echo(printable(_LEFT_ALONE.format(page.parent)))
        if page:
            click.echo(printable(f"Report    {page.resolve()}"))
            return
        index, rows = write_index(path, rebuilds=True)
        unread = [row.reason for row in rows if not row.started]
        in_use = [path / row.folder for row in rows if row.is_in_use]
        for each in in_use:
            click.echo(printable(_LEFT_ALONE.format(each)))
        rebuilt = len(rows) - len(unread) - len(in_use)
        click.echo(printable(f"Reports   {rebuilt} rebuilt\nIndex     {index}"))
        if unread:
            raise SetupError("\n".join(unread))
