"""`drillkit guard`: held runs, effects in doubt, and the registry."""

import contextlib
import getpass
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from drillkit.cli import exits
from drillkit.common.errors import SetupError

if TYPE_CHECKING:
    from drillkit.guard import Store

_store_option = click.option(
    "--store",
    "place",
    envvar="DRILLKIT_GUARD_STORE",
    default="guard.db",
    show_default=True,
    show_envvar=True,
    help="The guard's file, or a Postgres URL.",
)
_by_option = click.option("--by", default=getpass.getuser, help="Your name. Default: your login.")
_note_option = click.option("--note", default="", help="Why.")


@contextlib.contextmanager
def _opened(place: str) -> Iterator["Store"]:
    from drillkit.guard import GuardError, Store

    with exits.errors_as_exit_status():
        if not (store := Store(place)).is_postgres and not os.path.isfile(place):
            named = "that URL" if "://" in place else place
            raise SetupError(f"there is no guard store at {named}; name it with --store")
        try:
            yield store
        except GuardError as error:
            raise SetupError(str(error)) from None


def _say(*lines: str) -> None:
    from drillkit.report.text import printable

    for line in lines:
        click.echo(printable(line).replace("\n", r"\n"))


def _when(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"


@click.group()
def guard() -> None:
    """List, approve and reject the runs that a pipeline's guard holds."""


@guard.command()
@_store_option
@click.option("--all", "also_answered", is_flag=True, help="Also those that have been answered.")
def held(place: str, also_answered: bool) -> None:
    """List the runs that wait for a person."""
    from drillkit.guard.holds import Holds

    with _opened(place) as store:
        holds = [each for each in Holds(store).all() if also_answered or not each.answer]
        for hold in holds:
            state = f"can {' or '.join(hold.choices)}"
            state = f"{hold.by} chose to {hold.answer}" if hold.answer else state
            _say(
                f"{hold.job}  since {_when(hold.at)}  {state}", *(f"    {x}" for x in hold.reasons)
            )
        if not holds:
            _say("No run is held.")


@guard.command()
@click.argument("job")
@click.option("--restart", is_flag=True, help="Begin it again, without repeating its effects.")
@_by_option
@_note_option
@_store_option
def approve(job: str, restart: bool, by: str, note: str, place: str) -> None:
    """Let a held run resume the next time that it is started."""
    from drillkit.guard.holds import Holds

    with _opened(place) as store:
        hold = Holds(store).answer(job, "restart" if restart else "resume", by, note)
        _say(f"{job} will {hold.answer} when it is next started.")


@guard.command()
@click.argument("job")
@_by_option
@_note_option
@_store_option
def reject(job: str, by: str, note: str, place: str) -> None:
    """Keep a held run from ever going on."""
    from drillkit.guard.holds import Holds

    with _opened(place) as store:
        Holds(store).answer(job, "reject", by, note)
        _say(f"{job} is rejected.")


@guard.command()
@_store_option
def unsure(place: str) -> None:
    """List the effects that may or may not have been sent."""
    from drillkit.guard.effects import in_doubt

    with _opened(place) as store:
        lines = [f"{job}  {name}  begun {_when(at)}" for job, name, at in in_doubt(store)]
        _say(*lines or ["No effect is in doubt."])


@guard.command()
@click.argument("parts", metavar="PART=VALUE...", nargs=-1, required=True)
@click.option("--restart", is_flag=True, help="Restart such runs instead of holding them.")
@click.option("--reason", required=True)
@_by_option
@_store_option
def invalidate(parts: tuple[str, ...], restart: bool, reason: str, by: str, place: str) -> None:
    """Declare invalid the checkpoints that some version wrote, such as model=small build=1.4."""
    from drillkit.guard.registry import Invalidation, Registry

    if not all("=" in part for part in parts):
        raise click.UsageError("Write each part as PART=VALUE, such as model=small.")
    named = dict(part.split("=", 1) for part in parts)
    with _opened(place) as store:
        Registry(store).add(
            entry := Invalidation(named, "restart" if restart else "hold", reason, by)
        )
        _say(f"Added {entry.id}.")


@guard.command()
@click.option("--remove", metavar="ID", help="Take this one back.")
@_store_option
def registry(remove: str | None, place: str) -> None:
    """List the invalidations."""
    from drillkit.guard.registry import Registry

    with _opened(place) as store:
        if remove:
            Registry(store).remove(remove)
        entries = Registry(store).all()
        for each in entries:
            parts = " ".join(f"{part}={value}" for part, value in each.parts.items())
            _say(f"{each.id}  {parts}  {each.action}  {each.owner}: {each.reason}")
        if not entries:
            _say("Nothing is invalidated.")


@guard.command()
@click.argument("job")
@_store_option
def forget(job: str, place: str) -> None:
    """Remove a finished job's records. If it were started again, it would repeat its effects."""
    with _opened(place) as store:
        if not (job and store.forget(job)):
            raise SetupError(f"the store has nothing of {job}")
        _say(f"Forgot {job}.")
