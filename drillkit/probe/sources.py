"""Finds the user's own code: on the stack, and behind a function."""

import contextlib
import functools
import os
import re
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from types import FrameType, FunctionType, MethodType
from typing import Any

from .stores.writes import is_below

Stack = tuple[tuple[str, int], ...]
"""Files and lines, innermost first."""

_MOST_FRAMES = _MOST_WRAPPERS = 8
_INSTALLED = {"site-packages", "dist-packages"}
_DEF = re.compile(rb"\s*(async\s+)?def\s")


class Sources:
    def __init__(self, folders: list[str]) -> None:
        self._folders = [*folders, *map(os.path.realpath, folders)]
        pythons = [x for x in (sys.prefix, sys.base_prefix) if x not in self._folders]
        inside = [x for x in pythons if is_below(x, self._folders)]
        self._foreign = [os.path.dirname(os.path.dirname(__file__)), *inside]
        self._names: dict[str, str | None] = {}
        self._carried: ContextVar[Stack] = ContextVar("drillkit_stack", default=())

    def name_of(self, file: str) -> str | None:
        """Its path from the scenario's folder, if it is the user's."""
        if file not in self._names:
            path = "" if file.startswith("<") else os.path.abspath(file)
            folder = next((x for x in self._folders if is_below(path, [x])), None)
            is_own = folder and not is_below(path, self._foreign) and not is_installed(path)
            self._names[file] = os.path.relpath(path, folder) if is_own else None
        return self._names[file]

    def stack(self) -> Stack:
        own = (
            (name, frame.f_lineno or 0)
            for frame in frames()
            if self.name_of(file_of(frame)) and (name := self.name_of(frame.f_code.co_filename))
        )
        return tuple(own)[:_MOST_FRAMES] or self._carried.get()

    @contextlib.contextmanager
    def carrying(self, stack: Stack = ()) -> Iterator[None]:
        """For a call that hands its work, with a copy of its context, to a thread or a task."""
        token = self._carried.set(stack or self.stack())
        try:
            yield
        finally:
            with contextlib.suppress(ValueError):  # The collector ends a coroutine in any context.
                self._carried.reset(token)

    def definition(self, *functions: Any) -> Stack:
        """Of the first of these that is the user's, under whatever wraps it."""
        for function in functions:
            for code in reversed(_codes(function)):
                if name := self.name_of(code.co_filename):
                    return ((name, _line_of_def(code.co_filename, code.co_firstlineno)),)
        return ()


def frames() -> Iterator[FrameType]:
    """Up to the event loop, since the line that started that is not the caller of what it runs."""
    frame = sys._getframe().f_back
    while frame and frame.f_globals.get("__name__") != "asyncio.events":
        yield frame
        frame = frame.f_back


def file_of(frame: FrameType) -> str:
    """That of its module. Asking a frame for its code calls every audit hook."""
    return str(frame.f_globals.get("__file__") or "<none>")


def is_installed(file: str) -> bool:
    return not _INSTALLED.isdisjoint(file.split(os.sep))


def _codes(function: Any) -> list[Any]:
    """From the outermost wrapper inwards."""
    codes: list[Any] = []
    while callable(function) and len(codes) < _MOST_WRAPPERS:
        codes.append(function.__code__ if type(function) is FunctionType else None)
        function = _inside(function)
    return list(filter(None, codes))


def _inside(wrapper: Any) -> Any:
    """No code of the target's runs for this."""
    if (kind := type(wrapper)) is MethodType:
        return wrapper.__func__
    with contextlib.suppress(AttributeError, KeyError):
        return object.__getattribute__(wrapper, "__dict__")["__wrapped__"]
    if kind is functools.partial:
        return wrapper.func
    return kind.__call__ if type(kind.__call__) is FunctionType else None


@functools.cache
def _line_of_def(file: str, first: int) -> int:
    """A function's code begins at its first decorator."""
    lines = _lines(file)[first - 1 :]
    if not lines or not lines[0].lstrip().startswith(b"@"):
        return first
    return next((number for number, line in enumerate(lines, first) if _DEF.match(line)), first)


@functools.cache
def _lines(file: str) -> list[bytes]:
    with contextlib.suppress(OSError), open(file, "rb") as stream:
        return stream.read().splitlines()
    return []
