"""Records what a cold life imports, so that a parent can import it once for many lives."""

import atexit
import json
import os
import sys
import sysconfig
import threading
from types import FrameType, ModuleType
from typing import Any

from ..audit_events import listen

ENVIRONMENT_EVENTS = ("os.putenv", "os.unsetenv")
# Like frameworks, these call graphs on behalf of the target, and are not its own code.
_SERVERS = ("uvicorn", "starlette", "fastapi", "anyio", "click")


class Survey:
    """Imports and changes to the environment, in order: a library may read it when imported."""

    def __init__(self, file: str, frameworks: list[str]) -> None:
        self._libraries = (*frameworks, *_SERVERS)
        self._file, self._pid = file, os.getpid()
        self._steps: list[list[Any]] = []
        self._callers: set[str] = set()
        self._written = 0, 0
        self._is_first = not os.path.exists(file)
        sys.meta_path.insert(0, self)
        listen(ENVIRONMENT_EVENTS, self._audit)
        atexit.register(self.write)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self._steps.append(["import", name])

    def note_callers(self) -> None:
        """A package that starts a graph is the target's own, wherever it is installed."""
        frame: FrameType | None = sys._getframe()
        while frame:
            package = frame.f_globals.get("__package__") or frame.f_globals.get("__name__", "")
            self._callers.add(package.partition(".")[0])
            frame = frame.f_back

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        self._steps.append(["set", *environment_change(args)])

    def keep_up(self) -> None:
        """For a life that is killed in the end, and so has no last moment in which to write."""
        if self._written != (now := (len(self._steps), len(self._callers))):
            self._written = now
            self.write()

    def write(self) -> None:
        # A child that ends early must not speak for a process that is killed in the end.
        if os.getpid() != self._pid or not self._is_first:
            return
        steps = self._steps.copy()
        own = {name for name in self._callers if not name.startswith(self._libraries)}
        own -= sys.stdlib_module_names
        stdlib = sysconfig.get_path("stdlib") + os.sep
        libraries = [
            step
            for step in steps
            if step[0] == "set"
            or (step[1].partition(".")[0] not in own and _is_library(step[1], stdlib))
        ]
        # The process that the command started is the last to end, so its survey is the one kept.
        with open(new := f"{self._file}.{threading.get_ident()}", "w", encoding="utf-8") as file:
            file.write(json.dumps({"argv": sys.orig_argv, "steps": libraries}))
        os.replace(new, self._file)


def environment_change(args: tuple[Any, ...]) -> tuple[str, str | None]:
    """The name and the new value in an audit event of putenv or unsetenv."""
    return os.fsdecode(args[0]), os.fsdecode(args[1]) if args[1:] else None


def module_facts(module: object) -> dict[str, Any]:
    """A module's variables, read without waking it if it is a lazy one."""
    return (
        object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
    )


def _is_library(name: str, stdlib: str) -> bool:
    spec = module_facts(sys.modules.get(name)).get("__spec__")
    origin = getattr(spec, "origin", None) or ""
    installed = "/site-packages/" in origin or "/dist-packages/" in origin
    return installed or origin.startswith(stdlib) or origin in ("built-in", "frozen")
