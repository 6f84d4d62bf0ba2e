"""`drillkit audit`."""

import sys
from pathlib import Path
from typing import Any

import click

from drillkit.cli import common


@click.command(cls=common.TargetCommand)
@common.scenario_argument
@common.runtime_option
@common.out_option
@common.jobs_option
@common.seed_option
@click.option(
    "--time-travel/--no-time-travel",
    default=None,
    help="Replay and fork the finished thread from its checkpoints. Default: yes.",
)
@common.cold_option
@common.offline_option
def audit(scenario: Path | None, out: Path | None, **choices: Any) -> None:
    """Find faults in the design of a pipeline's state, with no kill."""
    with common.errors_as_exit_status():
        from drillkit.engine.audit import run_audit
        from drillkit.report.files import write_reports
        from drillkit.report.progress import showing_progress
        from drillkit.report.terminal import Terminal

        project = common.chosen_project(scenario, Path.cwd())
        options = common.options_for(project.scenario.name, out, choices)
        with showing_progress() as listen:
            found = run_audit(project, options, listen)
        Terminal().close_with_audit(found, write_reports(options.out, found))
    sys.exit(found.verdict.exit_status)
