"""What the commands share: options, the two ways to name a target, and errors as exit statuses."""

import contextlib
import functools
import io
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from drillkit.records.errors import SetupError

if TYPE_CHECKING:
    from drillkit.engine.options import Options
    from drillkit.records.results import Results
    from drillkit.scenario.schema import Project

F = TypeVar("F", bound=Callable[..., Any])

SETUP_ERROR, INCONCLUSIVE = 2, 3
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

runtime_option = click.option(
    "--runtime",
    type=click.Choice(["auto", "docker", "process"]),
    default="auto",
    help="Where lives run. auto takes Docker if it can.",
)
out_option = click.option(
    "--out",
    type=FOLDER,
    help="Folder for the results. Default: a new one under reports/.",
)
seed_option = click.option(
    "--seed", type=int, help="Repeats the choice of points and hash seeds. Default: a new one."
)
repeat_option = click.option(
    "--repeat",
    type=click.IntRange(1, 1000),
    help="Run each boundary's controls and swaps this often, to measure a model's own noise.",
)
offline_option = click.option(
    "--offline", is_flag=True, help="Answer from cassettes alone, and call no upstream model."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1), help="Trials at a time. Default: the usable cores."
)
cold_option = click.option(
    "--cold", is_flag=True, help="Start every life afresh instead of forking it."
)
history_option = click.option(
    "--history",
    type=FILE,
    help="The history database to add to. Default: reports/drillkit.db, and none with --out.",
)
scenario_argument = click.argument("scenario", type=click.Path(path_type=Path), required=False)


def duration(text: str) -> float:
    from drillkit.scenario.values import parse_duration

    return parse_duration(text)


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    return lambda command: functools.reduce(lambda x, add: add(x), reversed(decorators), command)


drill_options = options(
    runtime_option,
    jobs_option,
    click.option("--all", "every_point", is_flag=True, help="Try every point, however many."),
    click.option(
        "--kills", type=click.IntRange(1), help="Try this many random points. Default: 300."
    ),
    click.option("--depth", type=click.IntRange(1, 2), help="2 also kills during recovery."),
    cold_option,
    click.option(
        "--budget",
        type=duration,
        metavar="TIME",
        help="Start no trial after this long, such as 5m. The most telling points go first.",
    ),
    repeat_option,
    offline_option,
    click.option("--scheduler", metavar="ADDRESS", help="Run trials on this Dask cluster."),
)


def with_history(choices: dict[str, Any]) -> dict[str, Any]:
    """With --out, a drill writes nowhere else unless it is asked to."""
    from drillkit.store.folder import DATABASE, REPORTS

    return choices | {
        "history": choices["history"] or (None if choices["out"] else REPORTS / DATABASE)
    }


class TargetCommand(click.Command):
    """Takes a scenario, or a command after `--`, which click alone cannot tell apart."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" in args:
            cut = args.index("--")
            args, ctx.meta["command"] = args[:cut], args[cut + 1 :]
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "SCENARIO | -- COMMAND..."]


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
    from drillkit.engine.options import Options
    from drillkit.store.folder import new_folder_for

    given: dict[str, Any] = choices | {"kills": most_kills(choices), "every_point": None}
    given = {key: value for key, value in given.items() if value is not None}
    return Options(out=out or new_folder_for(name), **given)


def drill_and_report(project: "Project", out: Path | None, **choices: Any) -> "Results":
    from drillkit.engine.drill import run_drill
    from drillkit.engine.stopping import Interrupted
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


@contextlib.contextmanager
def errors_as_exit_status() -> Iterator[None]:
    """Python exits with 1 on any error, which here would mean that the pipeline failed."""
    from drillkit.report.text import printable

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may be ASCII, as under cron.
    # SIGTERM clears up as Ctrl-C does, also in a background job, which starts with that ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        yield
    except click.ClickException:
        raise
    except (SetupError, OSError) as error:
        click.echo(printable(f"Error: {error}"), err=True)
        sys.exit(SETUP_ERROR)
    except KeyboardInterrupt:
        click.echo("Interrupted: the drill has no verdict.", err=True)
        sys.exit(INCONCLUSIVE)
    except Exception:
        traceback.print_exc()
        click.echo("Error: this is a fault in drillkit, not in the pipeline.", err=True)
        sys.exit(SETUP_ERROR)
