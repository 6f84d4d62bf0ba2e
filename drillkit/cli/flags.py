"""The options that commands share, and the two ways to name a target."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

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
continue_option = click.option(
    "--continue", "continues", is_flag=True, help="Go on with what is unfinished in --out."
)
input_option = click.option("--input", metavar="NAME", help="Only this one of the inputs.")
scenario_argument = click.argument("scenario", type=click.Path(path_type=Path), required=False)


def duration(text: str) -> float:
    from drillkit.scenario.values import parse_duration

    return parse_duration(text)


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    return lambda command: functools.reduce(lambda x, add: add(x), reversed(decorators), command)


drill_options = options(
    runtime_option,
    jobs_option,
    click.option("--all", is_flag=True, help="Kill at every point, however many or alike."),
    click.option(
        "--kills", type=click.IntRange(1), help="Try at most this many points. Default: 300."
    ),
    click.option("--depth", type=click.IntRange(1, 2), help="2 also kills during recovery."),
    cold_option,
    click.option(
        "--budget",
        type=duration,
        metavar="TIME",
        help="Start no trial after this long, such as 5m. The most telling points go first.",
    ),
    click.option(
        "--no-audit",
        "audit",
        is_flag=True,
        callback=lambda _context, _option, is_given: not is_given,
        help="Leave out the audit.",
    ),
    repeat_option,
    offline_option,
    click.option("--scheduler", metavar="ADDRESS", help="Run trials on this Dask cluster."),
)


class TargetCommand(click.Command):
    """Takes a scenario, or a command after `--`, which click alone cannot tell apart."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" in args:
            cut = args.index("--")
            args, ctx.meta["command"] = args[:cut], args[cut + 1 :]
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "SCENARIO | -- COMMAND..."]
