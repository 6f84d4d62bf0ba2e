"""Runs code once the target has imported a module, without importing it for the target."""

import importlib.util
import sys
import time
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .audit_events import listen

_SIGN_SECONDS = 0.2

sandboxes: list[Callable[[], object]] = []
"""Each tells whether this thread now imports copies, under rules that the probe would break."""


def is_sandboxed() -> bool:
    return any(each() for each in sandboxes)


def when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        action(sys.modules[name])
    else:
        _FINDER.add(name, action)


def while_importing(action: Callable[[], None]) -> None:
    """A few times a second. It shows that a silent process is still starting up."""
    last = 0.0

    def audit(event: str, args: tuple[Any, ...]) -> None:
        nonlocal last
        if time.monotonic() > last + _SIGN_SECONDS and not is_sandboxed():
            last = time.monotonic()
            action()

    listen(["import"], audit)


class _Finder:
    """One for all modules, since every import has to get past it."""

    def __init__(self) -> None:
        self._actions: dict[str, list[Callable[[ModuleType], None]]] = {}
        self._searching: set[str] = set()

    def add(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._actions.setdefault(name, []).append(action)
        if sys.meta_path[0] is not self:
            sys.meta_path[:] = [self, *(each for each in sys.meta_path if each is not self)]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._actions or name in self._searching or is_sandboxed():
            return None
        self._searching.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching.discard(name)
        if spec and spec.loader:
            for action in self._actions[name]:
                spec.loader = _Loader(spec.loader, action)  # type: ignore[assignment]
        return spec


_FINDER = _Finder()


class _Loader:
    def __init__(self, loader: Any, action: Callable[[ModuleType], None]) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)
