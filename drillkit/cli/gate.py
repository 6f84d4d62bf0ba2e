"""`drillkit gate`."""

import sys
from pathlib import Path
from typing import Any

import click

from drillkit.cli import common

_FILE = click.Path(dir_okay=False, path_type=Path)

paths_argument = click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
policy_option = click.option(
    "--policy", type=_FILE, help="Limits and waivers. Default: drillkit-policy.yaml, if it exists."
)


@click.command()
@paths_argument
@common.out_option
@click.option("--junit", type=_FILE, help="Also write the JUnit XML here.")
@click.option("--summary", type=_FILE, help="Also write the Markdown summary here.")
@policy_option
@click.option(
    "--since",
    type=click.Path(path_type=Path),
    help="An earlier gate's or drill's results. Only findings that they lack fail.",
)
@common.seed_option
@common.drill_options
@common.history_option
def gate(
    paths: tuple[Path, ...],
    junit: Path | None,
    summary: Path | None,
    policy: Path | None,
    since: Path | None,
    **choices: Any,
) -> None:
    """Drill every scenario under the paths, and give one verdict."""
    with common.errors_as_exit_status():
        from drillkit.gate.gate import Terms, run_gate
        from drillkit.report.files import write_reports
        from drillkit.report.terminal import Terminal
        from drillkit.store.folder import JUNIT, SUMMARY

        copies = {name: file for name, file in ((JUNIT, junit), (SUMMARY, summary)) if file}
        for file in copies.values():
            # An earlier pass must not stay there if this gate cannot run.
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("")
        choices = common.with_history(choices)
        options = common.options_for("gate", choices.pop("out"), choices)
        with Terminal() as terminal:
            concluded = run_gate(Terms(paths, policy, since), options, terminal.listen)
        report = write_reports(options.out, concluded)
        for name, file in copies.items():
            file.write_bytes((options.out / name).read_bytes())
        terminal.close_with_gate(concluded, report)
    sys.exit(concluded.exit_status)
