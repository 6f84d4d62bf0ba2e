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
@flags.input_option
@flags.offline_option
@flags.continue_option
def audit(scenario: Path | None, **choices: Any) -> None:
    """Find faults in the design of a pipeline's state, with no kill."""
    drilling.refuse_continue_without_out(choices)
    with exits.errors_as_exit_status():
        from drillkit import api

        chosen = drilling.chosen_scenario(scenario, Path.cwd())
        found = drilling.on_screen(api.audit, chosen, **choices)
    sys.exit(found.verdict.exit_status)
