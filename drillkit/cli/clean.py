"""`drillkit clean`."""

import sys

import click

from drillkit.cli import exits


@click.command()
def clean() -> None:
    """Remove the containers, networks and temporary folders of killed drills, and the cache."""
    with exits.errors_as_exit_status():
        from drillkit.common.errors import SetupError
        from drillkit.common.wording import count
        from drillkit.ownership.cache import cache_root, remove_cache
        from drillkit.ownership.names import INSIDE, is_from_here
        from drillkit.ownership.sweep import EVERYWHERE, is_of_the_dead, sweep
        from drillkit.runtimes.engine import connect

        try:
            connect().close()
        except SetupError as reason:
            click.echo(f"Containers and networks may be left: {reason}.")
        outcomes = sweep(is_of_the_dead, *EVERYWHERE)
        for what, error in outcomes.items():
            click.echo(f"Cannot remove {what}: {error}" if error else f"Removed {what}")
        if not outcomes:
            click.echo("Found nothing that a dead drill has left.")
        try:
            if remove_cache():
                click.echo(f"Emptied the cache in {cache_root()}")
        except OSError as error:
            outcomes["the cache"] = error
            click.echo(f"Cannot remove the cache in {cache_root()}: {error}")
        kept = [each for find in EVERYWHERE for each in find() if not is_of_the_dead(each)]
        if running := {each.name.removesuffix(INSIDE) for each in kept if is_from_here(each.name)}:
            click.echo(f"Left alone: {count(len(running), 'running drill')}.")
        for each in kept:
            if not is_from_here(each.name):
                click.echo(f"Left alone: {each.kind} {each.title}, whose owner cannot be seen.")
    sys.exit(exits.SETUP_ERROR if any(outcomes.values()) else 0)
