"""One audit hook for the whole probe, since Python calls each hook even for every `id()`."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

Listener = Callable[[str, tuple[Any, ...]], None]

_listeners: dict[str, tuple[Listener, ...]] = {}


def listen(events: Iterable[str], listener: Listener) -> None:
    """Listeners are called in the order in which they came, until one raises."""
    if not _listeners:
        sys.addaudithook(_hook)
    for event in events:
        _listeners[event] = (*_listeners.get(event, ()), listener)


def _hook(
    event: str, args: tuple[Any, ...], listeners: dict[str, tuple[Listener, ...]] = _listeners
) -> None:
    """It is still called once the interpreter has cleared this module, hence the default."""
    if event in listeners:
        for listener in listeners[event]:
            listener(event, args)
