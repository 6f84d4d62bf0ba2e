"""`-v` and `-vv`."""

import logging
import sys

import click


def _log_to_the_terminal(context: click.Context, _: click.Parameter, count: int) -> None:
    """A -v may stand before the command and after it."""
    count = context.meta["verbosity"] = context.meta.get("verbosity", 0) + count
    handler, logger = _StandardError(), logging.getLogger("drillkit")
    if count:
        handler.setFormatter(logging.Formatter("%(asctime)s.%(msecs)03d %(message)s", "%H:%M:%S"))
    logger.handlers = [handler]
    logger.setLevel((logging.WARNING, logging.INFO, logging.DEBUG)[min(count, 2)])


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from drillkit.report.text import printable

        # Not a StreamHandler: while a progress bar shows, sys.stderr is one that prints above it.
        print(printable(self.format(record)), file=sys.stderr)


verbose_option = click.option(
    "-v",
    "--verbose",
    count=True,
    expose_value=False,
    callback=_log_to_the_terminal,
    help="Log each step and trial. With -vv, also each life and request.",
)
