"""Errors and signals as exit statuses."""

import contextlib
import io
import signal
import sys
import traceback
from collections.abc import Iterator

import click

from drillkit.common.errors import SetupError

SETUP_ERROR, INCONCLUSIVE = 2, 3


def _without_secrets(message: str) -> str:
    """A drill has taken out those that it knows of, but a scenario may fail to load."""
    from drillkit.redact import without_secrets  # slow to import

    return without_secrets(message)


def show(error: Exception) -> None:
    from drillkit.report.text import printable

    click.echo(printable(_without_secrets(f"Error: {error}")), err=True)


@contextlib.contextmanager
def errors_as_exit_status() -> Iterator[None]:
    """Python exits with 1 on any error, which here would mean that the pipeline failed."""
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
        show(error)
        sys.exit(SETUP_ERROR)
    except KeyboardInterrupt:
        click.echo("Interrupted: the drill has no verdict.", err=True)
        sys.exit(INCONCLUSIVE)
    except Exception:
        click.echo(_without_secrets(traceback.format_exc()), err=True, nl=False)
        click.echo("Error: this is a fault in drillkit, not in the pipeline.", err=True)
        sys.exit(SETUP_ERROR)
