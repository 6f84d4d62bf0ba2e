"""From what was typed to a drill and its report."""

import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from drillkit.options import Options
    from drillkit.records.results import Results
    from drillkit.scenario.schema import Project


def with_history(choices: dict[str, Any]) -> dict[str, Any]:
    """With --out, a drill writes nowhere else unless it is asked to."""
    from drillkit.store.folder import DATABASE, REPORTS

    return choices | {
        "history": choices["history"] or (None if choices["out"] else REPORTS / DATABASE)
    }


def chosen_project(scenario: Path | None, folder: Path) -> "Project":
    from drillkit.scenario.load import load_project, project_for_command

    command = click.get_current_context().meta.get("command")
    if bool(scenario) == bool(command):
        raise click.UsageError("Give either a scenario file, or a command after --.")
    return load_project(scenario) if scenario else project_for_command(command or (), folder)


def most_kills(choices: dict[str, Any]) -> int | None:
    if choices.get("every_point") and choices.get("kills"):
        raise click.UsageError("Give either --all or --kills.")
    return sys.maxsize if choices.get("every_point") else choices.get("kills")


def options_for(name: str, out: Path | None, choices: dict[str, Any]) -> "Options":
    """`choices` are fields of `Options`; one that is None keeps its default."""
    from drillkit.options import Options
    from drillkit.store.folder import new_folder_for

    given: dict[str, Any] = choices | {"kills": most_kills(choices), "every_point": None}
    given = {key: value for key, value in given.items() if value is not None}
    return Options(out=out or new_folder_for(name), **given)


def drill_and_report(project: "Project", out: Path | None, **choices: Any) -> "Results":
    from drillkit.drill.drill import run_drill
    from drillkit.drill.stopping import Interrupted
    from drillkit.report.files import write_reports
    from drillkit.report.progress import showing_progress
    from drillkit.report.terminal import Terminal
    from drillkit.store.folder import REPORT

    options = options_for(project.scenario.name, out, choices)
    report, page = functools.partial(write_reports, options.out), options.out.resolve() / REPORT
    try:
        with showing_progress() as listen:
            results = run_drill(project, options, listen, report)
    except Interrupted as stop:
        Terminal().close_with(stop.results, page)
        raise
    Terminal().close_with(results, page)
    return results
