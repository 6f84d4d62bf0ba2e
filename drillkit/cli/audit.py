"""`drillkit audit`."""

import sys
from pathlib import Path
from typing import Any

import click

from drillkit.cli import drilling, exits, flags


@click.command(cls=flags.TargetCommand)
@flags.scenario_argument
@flags.runtime_option
@flags.out_option
@flags.jobs_option
@flags.seed_option
@click.option(
    "--time-travel/--no-time-travel",
    default=None,
    help="Replay and fork the finished thread from its checkpoints. Default: yes.",
)
@flags.cold_option
@flags.offline_option
def audit(scenario: Path | None, out: Path | None, **choices: Any) -> None:
    """Find faults in the design of a pipeline's state, with no kill."""
    with exits.errors_as_exit_status():
        from drillkit.drill.steps.audit import run_audit
        from drillkit.report.files import write_reports
        from drillkit.report.progress import showing_progress
        from drillkit.report.terminal import Terminal

        project = drilling.chosen_project(scenario, Path.cwd())
        options = drilling.options_for(project.scenario.name, out, choices)
        with showing_progress() as listen:
            found = run_audit(project, options, listen)
        Terminal().close_with_audit(found, write_reports(options.out, found))
    sys.exit(found.verdict.exit_status)
