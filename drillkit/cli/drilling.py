"""From what was typed to a call of the API, with its progress and its closing screen."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from drillkit.api import Audit, Gate, Results
    from drillkit.scenario.schema import Project

C = TypeVar("C", "Results", "Gate", "Audit")


def chosen_scenario(scenario: Path | None, folder: Path) -> "Path | Project":
    from drillkit.scenario.load import project_for_command

    command = click.get_current_context().meta.get("command")
    if bool(scenario) == bool(command):
        raise click.UsageError("Give either a scenario file, or a command after --.")
    return scenario or project_for_command(command or (), folder)


def refuse_all_with_kills(choices: dict[str, Any]) -> None:
    if choices["all"] and choices["kills"]:
        raise click.UsageError("Give either --all or --kills.")


def on_screen(call: Callable[..., C], *arguments: object, **choices: Any) -> C:
    """The closing screen comes after Ctrl-C too."""
    from drillkit.api import GateInterrupted, Interrupted
    from drillkit.report.progress import showing_progress
    from drillkit.workers import ctrl_c

    ctrl_c.caller.exits_next = True
    try:
        with showing_progress() as listen:
            concluded = call(*arguments, progress=listen, **choices)
    except Interrupted as stop:
        _close_with(stop.results)
        raise
    except GateInterrupted as stop:
        _close_with(stop.gate)
        sys.exit(stop.gate.exit_status)
    _close_with(concluded)
    return concluded


def _close_with(concluded: "Results | Gate | Audit") -> None:
    from drillkit.api import Audit, Gate
    from drillkit.report.terminal import Terminal
    from drillkit.store.folder import REPORT

    terminal, page = Terminal(), concluded.folder / REPORT
    if isinstance(concluded, Gate):
        terminal.close_with_gate(concluded, page)
    elif isinstance(concluded, Audit):
        terminal.close_with_audit(concluded, page)
    else:
        terminal.close_with(concluded, page)
