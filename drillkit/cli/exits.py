"""Errors and signals as exit statuses."""

import atexit
import contextlib
import signal
import sys
import traceback
from collections.abc import Iterator
from typing import Any, cast

import click

from drillkit.cli import streams
from drillkit.common.errors import SetupError

SETUP_ERROR, INCONCLUSIVE = 2, 3


def _without_secrets(message: str) -> str:
    """A drill has taken out those that it knows of, but a scenario may fail to load."""
    from drillkit.redact import without_secrets  # slow to import

    return without_secrets(message)


def show(error: Exception) -> None:
    from drillkit.report.text import printable

    click.echo(printable(_without_secrets(f"Error: {error}")), err=True)


class Commands(click.Group):
    """Python, click and rich all exit with 1 when they give up. Here that only means damage."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        streams.make_them_safe()
        options["standalone_mode"] = False
        status: object
        try:
            with errors_as_exit_status():
                status = super().main(*arguments, **options)
        except click.ClickException as error:
            error.show()
            status = SETUP_ERROR
        except KeyboardInterrupt:
            status = INCONCLUSIVE
        except BaseException as error:
            status = cast(SystemExit, error).code if _is_meant(error) else _last_resort(error)
        sys.stdout.flush()
        if not status and (loss := streams.screen.loss):
            click.echo(f"Error: cannot write to standard output: {loss.strerror}", err=True)
            status = SETUP_ERROR
        # Python drops its handlers as it shuts down, and a late signal would replace the status.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            atexit.register(signal.signal, number, signal.SIG_IGN)
        sys.exit(cast(int, status or 0))


@contextlib.contextmanager
def errors_as_exit_status() -> Iterator[None]:
    # These clear up as Ctrl-C does, also in a background job, which starts with that ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _as_ctrl_c)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, _as_ctrl_c)
    try:
        yield
    except click.ClickException:
        raise
    except (SetupError, OSError) as error:
        show(error)
        sys.exit(SETUP_ERROR)
    except (KeyboardInterrupt, click.Abort):
        click.echo("Interrupted.", err=True)
        sys.exit(INCONCLUSIVE)
    except BaseException as error:
        if _is_meant(error):
            raise
        click.echo(_without_secrets(traceback.format_exc()), err=True, nl=False)
        click.echo("Error: this is a fault in drillkit, not in the pipeline.", err=True)
        sys.exit(SETUP_ERROR)


def _last_resort(error: BaseException) -> int:
    """Without its message, which may hold a secret."""
    click.echo(f"Error: {type(error).__name__} while another error was being shown.", err=True)
    return SETUP_ERROR


def _as_ctrl_c(*_: object) -> None:
    signal.raise_signal(signal.SIGINT)


def _is_meant(error: BaseException) -> bool:
    """A plugin or a library may exit too, and its status is no verdict."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    return isinstance(error, SystemExit) and package in ("drillkit", "click")
