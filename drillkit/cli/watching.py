"""`drillkit run --watch`: what it says between drills, and how it ends."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from drillkit.cli import drilling, exits, streams

if TYPE_CHECKING:
    from drillkit.scenario.schema import Project
    from drillkit.watch.watch import Watch

_REFUSED = {
    "continues": "--continue: a watch starts anew after each change",
    "scheduler": "--scheduler: a watch keeps its lives warm on this machine",
    "history": "--history: drills of half-done edits would make its findings look flaky",
}


def refuse_what_does_not_fit(choices: dict[str, Any]) -> None:
    for name, reason in _REFUSED.items():
        if choices[name]:
            raise click.UsageError(f"--watch does not go with {reason}.")


def watch(scenario: "Path | Project", choices: dict[str, Any]) -> NoReturn:
    """Ctrl-C between drills exits as the last drill would have."""
    from drillkit.common.wording import listing
    from drillkit.watch.watch import watching

    with watching(scenario, choices, lambda why: _say(f"Setting up afresh: {why}.")) as session:
        while True:
            if (status := _drill(session)) is not None:
                try:
                    _say("\nWatching for changes. Ctrl-C ends it.")
                    if streams.screen.failure:  # Nobody would see the next drill.
                        sys.exit(status)
                    session.wait_for_a_change()
                except KeyboardInterrupt:
                    sys.exit(status)
            _say(f"\nChanged: {listing(session.take_the_changes()) or 'a file that is gone again'}")


def _drill(session: "Watch") -> int | None:
    """Its exit status. None where a change has cut it short."""
    from drillkit.common.errors import SetupError
    from drillkit.report.files import write_reports
    from drillkit.watch.venue import Outdated

    try:
        return drilling.on_screen(session.drill, write_reports).verdict.exit_status
    except Outdated:
        _say("This drill is abandoned.")
        return None
    except SetupError as error:
        exits.show(error)
        return exits.SETUP_ERROR


def _say(text: str) -> None:
    from drillkit.redact import without_secrets
    from drillkit.report.text import printable

    print(printable(without_secrets(text)), flush=True)  # Above a progress bar, unlike click.echo.
