"""`drillkit gate`."""

import sys
from pathlib import Path
from typing import Any

import click

from drillkit.cli import drilling, exits, flags

paths_argument = click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
policy_option = click.option(
    "--policy",
    type=flags.FILE,
    help="Limits and waivers. Default: drillkit-policy.yaml, if it exists.",
)


@click.command()
@paths_argument
@flags.out_option
@click.option("--junit", type=flags.FILE, help="Also write the JUnit XML here.")
@click.option("--summary", type=flags.FILE, help="Also write the Markdown summary here.")
@click.option("--sarif", type=flags.FILE, help="Also write the SARIF here.")
@policy_option
@click.option(
    "--since",
    type=click.Path(path_type=Path),
    help="An earlier gate's or drill's results. Only findings that they lack fail.",
)
@flags.seed_option
@flags.drill_options
@flags.history_option
@flags.continue_option
def gate(paths: tuple[Path, ...], **choices: Any) -> None:
    """Drill every scenario under the paths, and give one verdict."""
    with exits.errors_as_exit_status():
        from drillkit.store.lock import empty_copies

        # The API does so too, but Ctrl-C may come while it is imported.
        copies = [choices[each] for each in ("junit", "summary", "sarif") if choices[each]]
        empty_copies(copies, choices["out"])
        drilling.refuse_continue_without_out(choices)
        drilling.refuse_all_with_kills(choices)

        from drillkit import api

        concluded = drilling.on_screen(api.gate, paths, **choices)
    sys.exit(concluded.exit_status)
