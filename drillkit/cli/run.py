"""`drillkit run` and `drillkit replay`."""

import sys
from pathlib import Path
from typing import Any

import click

from drillkit.cli import common
from drillkit.records.points import Point


def _duration(text: str) -> float:
    from drillkit.scenario.values import parse_duration

    return parse_duration(text)


@click.command(cls=common.TargetCommand)
@common.scenario_argument
@common.runtime_option
@common.out_option
@common.jobs_option
@click.option("--all", "every_point", is_flag=True, help="Try every point, however many.")
@click.option("--kills", type=click.IntRange(1), help="Try this many random points. Default: 300.")
@common.seed_option
@click.option("--depth", type=click.IntRange(1, 2), help="2 also kills during recovery.")
@common.cold_option
@click.option("--fail-fast", is_flag=True, help="Stop at the first confirmed finding.")
@click.option(
    "--budget",
    type=_duration,
    metavar="TIME",
    help="Start no trial after this long, such as 5m. The most telling points go first.",
)
@common.repeat_option
@common.offline_option
@click.option(
    "--time-travel/--no-time-travel",
    default=None,
    help="Also replay and fork the finished thread from its checkpoints. Default: no.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run trials on this Dask cluster.")
def run(scenario: Path | None, every_point: bool, kills: int | None, **choices: Any) -> None:
    """Drill a pipeline: kill it at each point, resume it, and compare."""
    if every_point and kills:
        raise click.UsageError("Give either --all or --kills.")
    with common.errors_as_exit_status():
        project = common.chosen_project(scenario, Path.cwd())
        results = common.drill_and_report(
            project, kills=sys.maxsize if every_point else kills, **choices
        )
    sys.exit(results.verdict.exit_status)


@click.command(cls=common.TargetCommand)
@common.scenario_argument
@click.option(
    "--kill",
    "only",
    type=Point.parse,
    metavar="POINT",
    multiple=True,
    help="Where to kill. A second one kills the resume.",
)
@click.option("--swap", is_flag=True, help="Resume on the new side of the scenario's swap.")
@click.option("--swap-at", metavar="BOUNDARY", help="Swap before this task, with no kill.")
@common.repeat_option
@click.option("--draw", type=click.IntRange(0), help="Which of the repeats to run.")
@common.offline_option
@common.runtime_option
@common.out_option
@common.seed_option
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The folder that COMMAND runs in a copy of.",
)
def replay(scenario: Path | None, folder: Path, **choices: Any) -> None:
    """Run one trial again, as a finding prints it."""
    if bool(choices["only"]) == bool(choices["swap_at"]):
        raise click.UsageError("Give either --kill or --swap-at.")
    with common.errors_as_exit_status():
        results = common.drill_and_report(
            common.chosen_project(scenario, folder), cold=True, **choices
        )
    sys.exit(results.verdict.exit_status)
