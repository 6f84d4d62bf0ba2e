"""`drillkit run` and `drillkit replay`."""

import sys
from pathlib import Path
from typing import Any

import click

from drillkit.cli import drilling, exits, flags, watching
from drillkit.records.points import Point


@click.command(cls=flags.TargetCommand)
@flags.scenario_argument
@flags.out_option
@flags.seed_option
@flags.drill_options
@flags.input_option
@click.option("--fail-fast", is_flag=True, help="Stop at the first confirmed finding.")
@click.option(
    "--time-travel/--no-time-travel",
    default=None,
    help="Also replay and fork the finished thread from its checkpoints. Default: no.",
)
@flags.history_option
@flags.continue_option
@click.option("--watch", is_flag=True, help="Stay warm, and drill again whenever a file changes.")
def run(scenario: Path | None, watch: bool, **choices: Any) -> None:
    """Drill a pipeline: kill it at each point, resume it, and compare."""
    if watch:
        watching.refuse_what_does_not_fit(choices)
    drilling.refuse_continue_without_out(choices)
    drilling.refuse_all_with_kills(choices)
    with exits.errors_as_exit_status():
        from drillkit import api

        chosen = drilling.chosen_scenario(scenario, Path.cwd())
        if watch:
            watching.watch(chosen, choices)
        results = drilling.on_screen(api.run, chosen, **choices)
    sys.exit(results.verdict.exit_status)


@click.command(cls=flags.TargetCommand)
@flags.scenario_argument
@click.option(
    "--kill",
    type=lambda name: Point.parse(name).name,
    metavar="POINT",
    multiple=True,
    help="Where to kill. A second one kills the resume.",
)
@flags.input_option
@click.option(
    "--steer", metavar="KEY=OPTION", multiple=True, help="A choice of the path that was explored."
)
@click.option("--swap", is_flag=True, help="Resume on the new side of the scenario's swap.")
@click.option("--swap-at", metavar="BOUNDARY", help="Swap before this task, with no kill.")
@flags.repeat_option
@click.option("--draw", type=click.IntRange(0), help="Which of the repeats to run.")
@flags.offline_option
@flags.runtime_option
@flags.out_option
@flags.seed_option
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The folder that COMMAND runs in a copy of.",
)
@click.option(
    "--keep-workspace",
    type=flags.FOLDER,
    help="Copy the trial's folders here after each life. They are not redacted.",
)
@click.option("--show-output", is_flag=True, help="Show what each life prints, as it comes.")
def replay(scenario: Path | None, folder: Path, **choices: Any) -> None:
    """Run one trial again, as a finding prints it."""
    if bool(choices["kill"]) == bool(choices["swap_at"]):
        raise click.UsageError("Give either --kill or --swap-at.")
    with exits.errors_as_exit_status():
        from drillkit import api

        chosen = drilling.chosen_scenario(scenario, folder)
        results = drilling.on_screen(api.replay, chosen, **choices)
        if kept := choices["keep_workspace"]:
            click.echo(f"Kept      {kept.resolve()}")
    sys.exit(results.verdict.exit_status)
