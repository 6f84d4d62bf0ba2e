"""Whether a life may change something while one of its threads holds still at a point."""

import os
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import audit_events
from .sources import Sources, file_of
from .stores.writes import WRITING_EVENTS, is_below, paths_written

_NO_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd", "/proc")


class Background:
    def __init__(
        self, sources: Sources, own_folders: list[str], tell: Callable[[str], None]
    ) -> None:
        self._tell = tell
        self._sources, self._in_sight = sources, [*own_folders, *_NO_FILES]
        self._has_written_out_of_sight = False
        self._loop: Any = None
        audit_events.listen(WRITING_EVENTS, self._audit)

    def may_act(self) -> bool:
        return (
            self._has_written_out_of_sight
            or _has_children()
            or self._has_threads_at_work()
            or self._count_coroutines() > 1  # One may be that which called the graph.
        )

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        for path in paths_written(event, args):
            is_bytecode = ".pyc" in path or "__pycache__" in path
            if not (
                self._has_written_out_of_sight or is_bytecode or is_below(path, self._in_sight)
            ):
                self._has_written_out_of_sight = True
                self._tell("out-of-sight")

    def _has_threads_at_work(self) -> bool:
        """The main one counts only in the user's own lines, since it waits in a library's."""
        others = sys._current_frames()
        del others[threading.get_ident()]
        main = others.pop(threading.main_thread().ident or 0, None)
        return (
            bool(main and self._sources.name_of(file_of(main)))
            or any(map(self._is_in_own_code, others.values()))
            or any(isinstance(each, threading.Timer) for each in threading.enumerate())
        )

    def _is_in_own_code(self, frame: FrameType | None) -> bool:
        while frame and not self._sources.name_of(file_of(frame)):
            frame = frame.f_back
        return frame is not None

    def _count_coroutines(self) -> int:
        """Those of the user's that run as tasks."""
        if not (asyncio := sys.modules.get("asyncio")):
            return 0
        self._loop = asyncio._get_running_loop() or self._loop
        tasks = asyncio.all_tasks(self._loop) if self._loop else ()
        frames = (getattr(each.get_coro(), "cr_frame", None) for each in tasks)
        return sum(bool(each and self._sources.name_of(file_of(each))) for each in frames)


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
