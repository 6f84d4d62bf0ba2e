"""Tells a watch which of the user's files are read, wherever they lie."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path

Listener = Callable[[Iterable[Path]], None]

_listener: ContextVar[Listener | None] = ContextVar("drillkit_files_read", default=None)


def about_to_read(files: Iterable[Path]) -> None:
    """Also of one that is missing, since it may come. With no listener, `files` is not run."""
    if listener := _listener.get():
        listener(files)


@contextlib.contextmanager
def told_to(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
