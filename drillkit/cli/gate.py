"""`drillkit gate`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from drillkit.cli import drilling, exits, flags

if TYPE_CHECKING:
    from drillkit.records.events import Listener
    from drillkit.records.gate import Gate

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
def gate(
    paths: tuple[Path, ...],
    junit: Path | None,
    summary: Path | None,
    sarif: Path | None,
    policy: Path | None,
    since: Path | None,
    **choices: Any,
) -> None:
    """Drill every scenario under the paths, and give one verdict."""
    with exits.errors_as_exit_status():
        for file in filter(None, (junit, summary, sarif)):
            # An earlier pass must not stay there if this gate cannot run.
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("")

        from drillkit.gate.gate import Terms, run_gate
        from drillkit.report.files import write_reports
        from drillkit.store.folder import JUNIT, SARIF, SUMMARY

        choices = drilling.with_history(choices)
        options = drilling.options_for("gate", choices.pop("out"), choices)

        def report(concluded: "Gate") -> None:
            write_reports(options.out, concluded)
            for name, file in ((JUNIT, junit), (SUMMARY, summary), (SARIF, sarif)):
                if file:
                    file.write_bytes((options.out / name).read_bytes())

        terms = Terms(paths, policy, since)
        concluded = on_screen(lambda listen: run_gate(terms, options, listen, report), options.out)
    sys.exit(concluded.exit_status)


def on_screen(run: Callable[["Listener"], "Gate"], out: Path) -> "Gate":
    """Shows a gate's progress, and then its closing screen, also after Ctrl-C."""
    from drillkit.gate.gate import GateInterrupted
    from drillkit.report.progress import showing_progress
    from drillkit.report.terminal import Terminal
    from drillkit.store.folder import REPORT

    try:
        with showing_progress() as listen:
            concluded = run(listen)
    except GateInterrupted as stop:
        concluded = stop.gate
    Terminal().close_with_gate(concluded, out.resolve() / REPORT)
    return concluded
