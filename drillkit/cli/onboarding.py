"""`drillkit init`, `drillkit doctor` and `drillkit schema`."""

import json
import shlex
import sys
import textwrap
from pathlib import Path

import click

from drillkit.cli import exits, flags
from drillkit.common.errors import SetupError


class _InitCommand(flags.TargetCommand):
    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "[FOLDER]", "[-- COMMAND...]"]


@click.command(cls=_InitCommand)
@click.argument(
    "folder", type=click.Path(exists=True, file_okay=False, path_type=Path), default="."
)
@click.option("--graph", metavar="NAME", help="A name in langgraph.json, or FILE.py:NAME.")
@click.option("--compose", metavar="FILE", help="A Compose file in FOLDER.")
@flags.runtime_option
@click.option("--file", "name", metavar="NAME", help="Its name in FOLDER. Default: scenario.yaml.")
@click.option("--force", is_flag=True, help="Start afresh, and replace a scenario that is there.")
def init(
    folder: Path,
    graph: str | None,
    compose: str | None,
    runtime: str,
    name: str | None,
    force: bool,
) -> None:
    """Try a project in sealed dry runs, and write its scenario.yaml or go on from it."""
    command = click.get_current_context().meta.get("command", ())
    if graph and command:
        raise click.UsageError("Give either --graph, or a command after --.")
    if compose and (graph or command):
        raise click.UsageError("--compose takes neither --graph nor a command.")
    if name is not None and (Path(name).name != name or Path(name).suffix not in (".yaml", ".yml")):
        raise click.UsageError("--file takes a name such as billing.yaml, with no folder.")
    with exits.errors_as_exit_status():
        from drillkit.onboarding.init import contents_of, continued_scenario, first_scenario, save
        from drillkit.report.text import printable
        from drillkit.scenario.load import scenario_in

        def say(text: str) -> None:
            click.echo(printable(text))

        before = contents_of(file := folder / name if name else scenario_in(folder))
        if force or not file.exists():
            text, doubts = first_scenario(file, graph, command, runtime, say, compose)
        elif graph or command or compose:
            raise SetupError(f"{file} is there already; --force replaces it, and --file adds one")
        else:
            text, doubts = continued_scenario(file, runtime, say)
        say(f"\n{textwrap.indent(text, '    ')}")
        save(text, file, before)
    if doubts:
        say(f"Wrote {file}, but its dry run did not get through. Its first lines say why.")
        sys.exit(exits.INCONCLUSIVE)
    say(f"Wrote {file}. Check its guesses, then: drillkit run {shlex.quote(str(file))}")


@click.command()
@flags.scenario_argument
def doctor(scenario: Path | None) -> None:
    """Say what this machine lacks, for any drill or for one scenario."""
    with exits.errors_as_exit_status():
        from drillkit.onboarding.doctor import examine
        from drillkit.report.text import printable
        from drillkit.scenario.load import load_project

        items = list(examine(load_project(scenario) if scenario else None))
        for item in items:
            click.echo(printable(f"{item.state:<9} {item.subject:<11} {item.words}"))
    if any(item.state == "missing" for item in items):
        sys.exit(exits.SETUP_ERROR)


@click.command()
def schema() -> None:
    """Print the JSON Schema of a scenario, for editors."""
    from drillkit.scenario.json_schema import json_schema

    click.echo(json.dumps(json_schema(), indent=1))
