"""`drillkit schedule`, and the `drillkit scheduled` that it has a scheduler run."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from drillkit.cli import drilling, exits, flags
from drillkit.cli.gate import paths_argument, policy_option
from drillkit.common.errors import SetupError

if TYPE_CHECKING:
    from drillkit.gate.cron import Cron


def _cron(text: str) -> "Cron":
    from drillkit.gate.cron import Cron

    return Cron(text)


def _name(text: str) -> str:
    """Kubernetes is the strictest."""
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?", text):
        raise ValueError("use up to 40 lower-case letters, digits and hyphens")
    return text


def _name_for(paths: Sequence[Path]) -> str:
    first = paths[0].resolve()
    stem = first.parent.name if first.stem == "scenario" else first.stem
    return re.sub(r"[^a-z0-9]+", "-", stem.lower())[:40].strip("-") or "drill"


def _secrets_in(env_file: Path | None) -> dict[str, str]:
    from drillkit.scenario.reading.env_files import variables_in

    return variables_in(env_file, interpolates=False) if env_file else {}


_shared = flags.options(
    click.argument("cron", type=_cron),
    paths_argument,
    click.option("--name", type=_name, metavar="NAME", help="Default: that of the first path."),
    click.option(
        "--reports",
        type=flags.FOLDER,
        default="reports",
        help="Folder for the results, the history and the index. Default: reports.",
    ),
    click.option(
        "--keep", type=click.IntRange(1), default=30, help="Results to keep. Default: the last 30."
    ),
    click.option(
        "--webhook",
        type=click.Choice(["json", "slack"]),
        help="Post news in this form to the URL in $DRILLKIT_WEBHOOK.",
    ),
    click.option(
        "--env-file",
        type=flags.FILE,
        help="Read secrets from this file, since a scheduler gives none.",
    ),
    policy_option,
    flags.drill_options,
)


@click.command()
@_shared
def scheduled(
    cron: "Cron",
    paths: tuple[Path, ...],
    name: str | None,
    reports: Path,
    keep: int,
    webhook: str | None,
    env_file: Path | None,
    policy: Path | None,
    **choices: Any,
) -> None:
    """Run one drill of a schedule. CRON says when the next is due."""
    with exits.errors_as_exit_status():
        from drillkit.choices import GateChoices, options_from
        from drillkit.gate.gate import Terms
        from drillkit.gate.scheduled import Overlap, Schedule, run_scheduled
        from drillkit.gate.webhook import Webhook

        for variable, value in _secrets_in(env_file).items():
            os.environ.setdefault(variable, value)
        hook = Webhook(webhook) if webhook else None
        plan = Schedule(name or _name_for(paths), cron, reports, keep, hook)
        drilling.refuse_all_with_kills(choices)
        options = options_from(choices | {"out": plan.next_folder()}, GateChoices, plan.name)
        try:
            concluded = drilling.on_screen(run_scheduled, plan, Terms(paths, policy), options)
        except Overlap as overlap:
            click.echo(f"Skipped: {overlap}.", err=True)
            sys.exit(exits.INCONCLUSIVE)
    sys.exit(concluded.exit_status)


@click.command()
@click.option(
    "--as",
    "form",
    type=click.Choice(["crontab", "systemd", "github", "kubernetes"]),
    default="crontab",
    help="The scheduler to write for. Default: crontab.",
)
@click.option(
    "--out",
    type=flags.FOLDER,
    help="Write files into this folder instead of printing them.",
)
@click.option("--image", help="For Kubernetes: an image that has the scenarios and drillkit.")
@click.option(
    "--install",
    default="pip install -r requirements.txt",
    metavar="COMMAND",
    help="For GitHub: what installs the pipeline and drillkit.",
    show_default=True,
)
@_shared
def schedule(form: str, out: Path | None, image: str | None, install: str, **given: Any) -> None:
    """Write what makes a scheduler drill the paths, such as: schedule '30 2 * * *' drills/"""
    with exits.errors_as_exit_status():
        from drillkit.gate.discovery import find_scenarios
        from drillkit.gate.schedule_files import SCHEDULERS, Job
        from drillkit.gate.webhook import VARIABLE
        from drillkit.scenario.load import load_project
        from drillkit.scenario.policy import load_policy, usual_policy

        # A mistake is better found now than in the night.
        paths = given["paths"]
        if not (files := find_scenarios(paths).scenarios):
            raise SetupError(f"there is no scenario under {', '.join(map(str, paths))}")
        if policy := given["policy"] or usual_policy():
            load_policy(policy)
        drilling.refuse_all_with_kills(given)
        variables = {x for file in files for x in load_project(file).scenario.callers_variables}
        job = Job(
            name=given["name"] or _name_for(paths),
            cron=given["cron"],
            options=list(_passed_on(given)),
            paths=[str(path) for path in paths],
            reports=str(given["reports"]),
            folder=Path.cwd(),
            variables=sorted(variables) + [VARIABLE] * bool(given["webhook"]),
            image=image,
            install=install,
        )
        # The file may be meant for another machine, or be still to come.
        env_file = given["env_file"]
        secrets = _secrets_in(env_file if env_file and env_file.is_file() else None)
        needed = ", ".join(each for each in job.variables if each not in secrets)
        if needed and form in ("crontab", "systemd"):
            place = env_file or "an --env-file"
            click.echo(f"Note: the drill needs {needed}. Put them in {place}.", err=True)
        _deliver(SCHEDULERS[form](job), out)


def _passed_on(given: dict[str, Any]) -> Iterator[str]:
    """The options of `scheduled` that the user gave."""
    source = click.get_current_context().get_parameter_source
    for option in scheduled.params:
        name = option.name or ""
        is_given = source(name) is ParameterSource.COMMANDLINE and name not in ("name", "reports")
        if isinstance(option, click.Option) and is_given:
            yield from [option.opts[0]] if option.is_flag else [option.opts[0], str(given[name])]


def _deliver(files: dict[str, str], out: Path | None) -> None:
    if not out:
        headed = [f"# {name}\n" * (len(files) > 1) + text for name, text in files.items()]
        click.echo("\n".join(headed), nl=False)
        return
    out.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (out / name).write_text(text, "utf-8")
        click.echo(f"Wrote {out / name}")
