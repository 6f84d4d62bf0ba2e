"""Tells who writes to each file of the workspace and the home, and to each undeclared table."""

import os
import re
from typing import Any

from ..audit_events import listen
from ..core import CHECKPOINTS, Probe, current_task, is_saving, label
from ..guard import is_of_the_guard
from ..sources import file_of, frames, is_installed
from .writes import WRITING_EVENTS, is_below, paths_written

_MOST_TOLD = 20_000  # of writes that nobody declared, which must not use up a life's messages
_MOST_EMPTYINGS = 2  # of one file by one task that are points, since a heartbeat has no end
_LOGGERS = ("logging.", "loguru.")
_MAKE_A_NAME = ("_mkstemp_inner", "mkdtemp")

_MAY_BE_AN_ID = re.compile(r"[\w-]*\d[\w-]*")


class Files:
    def __init__(self, probe: Probe) -> None:
        settings = probe.settings
        self._probe, self._watched = probe, settings["watched"]
        self.folders = settings["workspace"]
        self._tells_modes = settings["overrules_umask"]
        self._checkpointers = tuple(settings["frameworks"]["checkpointers"])
        self._last: dict[str, object] = {}
        self._told = 0
        listen(WRITING_EVENTS, self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        paths = paths_written(event, args)
        if self._tells_modes and paths and is_below(paths[-1], self._watched):
            self._tell_mode(event, paths)
        for path in paths:
            if is_below(path, self._watched):
                task, source = current_task.get(), self._probe.sources.stack()
                self._probe.tell("writing", path=path, task=task and task.name, source=source)
                self._probe.wrote()
            elif is_below(path, self.folders):
                self.tell_undeclared(path)
        if event == "open" and paths and args[2] & (os.O_TRUNC | os.O_EXCL) == os.O_TRUNC:
            self._emptying(paths[0])

    def _emptying(self, path: str) -> None:
        """The event comes before the opening, so at the chosen point the probe does its work."""
        is_filled = os.path.isfile(path) and os.path.getsize(path) and os.access(path, os.W_OK)
        if not (is_filled and is_below(path, [*self._watched, *self.folders])):
            return
        if self._written_by() in ("own code", CHECKPOINTS):
            probe, name = self._probe, _MAY_BE_AN_ID.sub("_", os.path.basename(path))
            place = probe.number("emptied", f"{probe.acting_task()}:{label(name)}")
            if int(place.partition(":")[2].partition("#")[2] or 1) > _MOST_EMPTYINGS:
                return
            if probe.is_aim("emptied", place):
                os.truncate(path, 0)
            probe.reach("emptied", place)

    def _tell_mode(self, event: str, paths: list[str]) -> None:
        """An image's folders overrule the umask, so drillkit applies it to what it reads."""
        if event == "os.chmod" or (event == "open" and not os.path.lexists(paths[0])):
            self._probe.tell("umask", path=paths[0], bits=_umask() if event == "open" else 0)
        elif event == "os.rename":
            self._probe.tell("moving", old=paths[0], new=paths[-1])

    def tell_undeclared(self, path: str, only_of_a_checkpointer: bool = False) -> None:
        if self._told >= _MOST_TOLD:
            return
        probe, by = self._probe, self._written_by()
        if only_of_a_checkpointer and by != CHECKPOINTS:
            return
        facts = {"task": probe.acting_task(), "source": probe.sources.stack(), "by": by}
        if self._last.get(path) != facts:
            self._last[path] = facts
            self._told += 1
            probe.tell("undeclared", path=path, **facts)

    def _written_by(self) -> str:
        if is_saving.get():
            return CHECKPOINTS
        by, is_within_own_code = "own code", False
        for frame in frames():
            file, module = file_of(frame), f"{frame.f_globals.get('__name__')}."
            if module.startswith(_LOGGERS):
                return "logging"
            if module == "tempfile." and frame.f_code.co_name in _MAKE_A_NAME:
                return "tempfile"
            is_within_own_code = is_within_own_code or bool(self._probe.sources.name_of(file))
            saves = module.startswith(self._checkpointers) or is_of_the_guard(module)
            if saves and not is_within_own_code:
                return CHECKPOINTS
            if not is_within_own_code and is_installed(file):
                by = "a library"
        return by


def _umask() -> int:
    """`os.umask` tells it only by changing it."""
    with open("/proc/self/status", "rb") as status:
        return next((int(x.split()[1], 8) for x in status if x.startswith(b"Umask:")), 0)
