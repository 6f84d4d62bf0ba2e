"""Runs code once the target has imported a module, without importing it for the target."""

import importlib.util
import sys
import time
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_SIGN_SECONDS = 0.2

sandboxes: list[Callable[[], object]] = []
"""Each tells whether this thread now imports copies, under rules that the probe would break."""


def is_sandboxed() -> bool:
    return any(each() for each in sandboxes)


def when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Finder(name, action))


def while_importing(action: Callable[[], None]) -> None:
    """A few times a second. It shows that a silent process is still starting up."""
    last = 0.0

    def audit(event: str, args: tuple[Any, ...]) -> None:
        nonlocal last
        if event == "import" and time.monotonic() > last + _SIGN_SECONDS and not is_sandboxed():
            last = time.monotonic()
            action()

    sys.addaudithook(audit)


class _Finder:
    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name, self._action = name, action
        self._searching = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._searching or is_sandboxed():
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self._action)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, action: Callable[[ModuleType], None]) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)
