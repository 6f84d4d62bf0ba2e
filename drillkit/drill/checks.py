"""Runs the user's own checks on a run that has come to its end."""

import inspect
import sys
import traceback
import types
from collections.abc import Callable
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.records.checks import Run
from drillkit.records.history import Ending, FailedCheck, History
from drillkit.scenario.mistakes import unknown
from drillkit.scenario.schema import Project

_Check = Callable[[Run], object]
_LONGEST_MESSAGE = 500


class Checks:
    def __init__(self, project: Project, redact: Callable[[str], str] = str) -> None:
        """A check runs in the caller's environment, so it may quote a secret."""
        self._redact = redact
        self._checks = {name: _load(project.folder, name) for name in project.scenario.checks}

    def applied_to(self, history: History) -> History:
        life = history.last
        if not self._checks or life.ending is not Ending.EXITED or life.has_failed:
            return history
        failed = tuple(
            FailedCheck(name=name, message=self._redact(message)[:_LONGEST_MESSAGE])
            for name, check in self._checks.items()
            if (message := _objection(check, Run.of(history)))
        )
        return history.model_copy(update={"failed_checks": failed})


def _objection(check: _Check, run: Run) -> str | None:
    try:
        answer = check(run)
    except (Exception, SystemExit) as error:
        if isinstance(error, AssertionError) and str(error):
            return str(error)
        line = traceback.extract_tb(error.__traceback__)[-1].line
        return f"{traceback.format_exception_only(error)[-1].strip()}, at: {line}"
    if answer is None or answer is True:
        return None
    return answer if answer and isinstance(answer, str) else f"it returned {answer!r}"


def _load(folder: Path, reference: str) -> _Check:
    path, _, name = reference.rpartition(":")
    file = folder / path
    module = sys.modules[f"drillkit check {file}"] = types.ModuleType(f"drillkit check {file}")
    module.__file__ = str(file)
    try:
        # Not by import, which would write to the user's folder, and under -O drop each assert.
        exec(compile(file.read_bytes(), file, "exec", optimize=0), vars(module))
    except (Exception, SystemExit) as error:
        raise SetupError(f"cannot load the check {reference}: {error!r}") from None
    functions = {key: value for key, value in vars(module).items() if inspect.isfunction(value)}
    if name not in functions:
        raise SetupError(f"{file}: {unknown('function', name, list(functions))}")
    check = functions[name]
    if inspect.iscoroutinefunction(check) or inspect.isgeneratorfunction(check):
        raise SetupError(f"the check {reference} must be a plain function")
    return check
