"""Ends a fork without freeing the libraries, which takes longer than a short life does.

The target's exit handlers run, and its own modules are finalised, as in any process.
"""

import contextlib
import ctypes
import gc
import io
import sys
from typing import Any

_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)


class QuickExit:
    def __init__(self, libraries: dict[str, Any]) -> None:
        self._libraries = libraries
        self._keep_alive = self  # Once frozen, a cycle is never collected.
        self._exit = ctypes.PyDLL(None).exit
        self.runs_a_script = False

    def __call__(self) -> None:
        """The last exit handler."""
        # A library's cache may keep the target's objects alive, and with them unflushed files.
        for file in gc.get_objects():
            if type(file) in _FILES:
                with contextlib.suppress(OSError, ValueError):
                    file.flush()
        if self._script_returned():
            vars(sys)["_drillkit_last"] = _Last(self._exit)
        for name in self._libraries:
            sys.modules.pop(name, None)

    def _script_returned(self) -> bool:
        """Only then is the exit status known here. Any other ending is left to the interpreter.

        It removes `__file__` after a script, except on SystemExit; an error sets `last_value`.
        """
        returned = self.runs_a_script and not hasattr(sys.modules["__main__"], "__file__")
        return returned and not hasattr(sys, "last_value")


class _Last:
    """Kept in `sys`, the last module to be cleared. All that follows is freeing memory."""

    def __init__(self, exit_process: Any) -> None:
        self._exit, self._streams = exit_process, (sys.stdout, sys.stderr)

    def __del__(self) -> None:
        for stream in self._streams:
            if stream and not stream.closed:
                stream.flush()
        self._exit(0)
