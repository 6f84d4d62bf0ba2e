"""From what was typed to a call of the API, with its progress and its closing screen."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from drillkit.cli import streams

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


def refuse_continue_without_out(choices: dict[str, Any]) -> None:
    if choices["continues"] and not choices["out"]:
        raise click.UsageError("--continue needs --out, with the folder of the unfinished drill.")


def on_screen(call: Callable[..., C], *arguments: object, **choices: Any) -> C:
    """The closing screen comes after Ctrl-C too, and before an error that followed the verdict."""
    from drillkit.api import AuditInterrupted, GateInterrupted, Interrupted
    from drillkit.drill.delivery import Undelivered
    from drillkit.records.progress import INTERRUPTED
    from drillkit.report.progress import showing_progress
    from drillkit.workers import ctrl_c

    ctrl_c.caller.exits_next = streams.screen.repeats_a_report = True
    try:
        with showing_progress() as listen:
            concluded = call(*arguments, progress=listen, **choices)
    except Undelivered as error:
        _close_with(error.concluded)
        raise
    except Interrupted as stop:
        _close_with(stop.results)
        if any(each.code == INTERRUPTED for each in stop.results.doubts):
            _say_how_to_go_on(stop.results.folder, choices)
        raise
    except AuditInterrupted as stop:
        _say_how_to_go_on(stop.folder, choices)
        raise
    except GateInterrupted as stop:
        _close_with(stop.gate)
        _say_how_to_go_on(stop.gate.folder, choices)
        sys.exit(stop.gate.exit_status)
    _close_with(concluded)
    return concluded


def _say_how_to_go_on(folder: Path, choices: dict[str, Any]) -> None:
    from drillkit.store.folder import DEFAULT_HISTORY

    if "continues" in choices:
        options = ["--out", str(choices["out"] or folder)]
        if "history" in choices and (choices["history"] or not choices["out"]):
            options += ["--history", str(choices["history"] or DEFAULT_HISTORY)]
        click.echo(f"To go on, run the same command with: --continue {shlex.join(options)}")


def _close_with(concluded: "Results | Gate | Audit") -> None:
    from drillkit.api import Audit, Gate
    from drillkit.report.terminal import Terminal
    from drillkit.store.folder import REPORT

    terminal, place = Terminal(), concluded.folder / REPORT
    page = place if os.path.isfile(place) else None
    if isinstance(concluded, Gate):
        terminal.close_with_gate(concluded, page)
    elif isinstance(concluded, Audit):
        terminal.close_with_audit(concluded, page)
    else:
        terminal.close_with(concluded, page)
