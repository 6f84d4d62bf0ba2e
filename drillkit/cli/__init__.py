"""The command line. Commands import the rest only when they run, so that --help is quick."""

import atexit
import gc

import click

from drillkit.cli.audit import audit
from drillkit.cli.clean import clean
from drillkit.cli.demo import demo
from drillkit.cli.exits import Commands
from drillkit.cli.gate import gate
from drillkit.cli.guard import guard
from drillkit.cli.history import history, report
from drillkit.cli.onboarding import doctor, init, schema
from drillkit.cli.run import replay, run
from drillkit.cli.schedule import schedule, scheduled
from drillkit.cli.verbosity import verbose_option


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="drillkit")
@verbose_option
def main() -> None:
    """Kill an agent pipeline, resume it, and check that it finishes as if nothing had happened.

    Exit status: 0 pass, 1 fail, 2 bad usage, scenario or set-up, 3 inconclusive.
    """
    gc.set_threshold(50_000)  # At Python's 700, collecting takes a fifth of the start-up.
    atexit.register(gc.freeze)  # Nor need it look through all that is left, just before the end.


_DRILLS = (run, replay, audit, gate, scheduled, demo)
for command in (
    *map(verbose_option, (*_DRILLS, init)),
    doctor,
    schema,
    schedule,
    history,
    report,
    guard,
    clean,
):
    main.add_command(command)
