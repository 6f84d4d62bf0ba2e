"""Imports libraries in a parent, and makes each fork of it as good as a new interpreter."""

import contextlib
import importlib
import os
import random
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from ..audit_events import listen
from ..core import Probe
from ..stores.writes import is_below
from .quick_exit import QuickExit
from .survey import ENVIRONMENT_EVENTS, environment_change


class Preloaded:
    def __init__(self) -> None:
        self._expected: set[tuple[str, str | None]] = set()
        self._variables_read: dict[str, str | None] = {}
        self._generators: list[random.Random] = []

    def follow(self, steps: list[list[Any]]) -> None:
        self._expected |= {(step[1], step[2]) for step in steps if step[0] == "set"}
        with self._watching():
            _follow(steps)
        self._quick_exit = QuickExit(_imported_since_start())

    def refresh(self, probe: Probe) -> None:
        """Runs in each fork."""
        # The parent's is frozen, and would keep the target's globals from being finalised.
        main = ModuleType("__main__")
        vars(main).update(vars(sys.modules["__main__"]))
        sys.modules["__main__"] = main
        for generator in self._generators:
            generator.seed()
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()
        for folder in [
            each for each in sys.path_importer_cache if is_below(each, probe.own_folders)
        ]:
            del sys.path_importer_cache[folder]

        def audit(event: str, args: tuple[Any, ...]) -> None:
            if event == "cpython.run_file":
                self._quick_exit.runs_a_script = True
            else:
                name, value = change = environment_change(args)
                if self._variables_read.get(name, value) != value and change not in self._expected:
                    reason = f"the target changes {name}, which a library reads when it is imported"
                    probe.tell("unlike-cold", reason=reason)

        listen(["cpython.run_file", *ENVIRONMENT_EVENTS], audit)
        probe.at_exit.append(self._quick_exit)

    @contextlib.contextmanager
    def _watching(self) -> Iterator[None]:
        environ: Any = type(os.environ)
        read, seed = environ.__getitem__, random.Random.seed

        def note_and_read(variables: Any, name: Any) -> Any:
            self._variables_read[os.fsdecode(name)] = None
            value = read(variables, name)
            self._variables_read[os.fsdecode(name)] = os.fsdecode(value)
            return value

        def note_and_seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            if a is None:
                self._generators.append(generator)
            seed(generator, a, version)

        environ.__getitem__, random.Random.seed = note_and_read, note_and_seed  # type: ignore[method-assign,assignment]
        try:
            yield
        finally:
            environ.__getitem__, random.Random.seed = read, seed  # type: ignore[method-assign]


def _imported_since_start() -> dict[str, Any]:
    """What came before the probe may have exit handlers that run after its own."""
    names = list(sys.modules)
    return {name: sys.modules[name] for name in names[names.index("sitecustomize") + 1 :]}


def _follow(steps: list[list[Any]]) -> None:
    """Import each library under the environment that the target had given it."""
    original: dict[str, str | None] = {}
    for action, name, *value in steps:
        if action == "import" and name not in sys.modules:
            # What fails here is left for the life to import.
            with contextlib.suppress(Exception):
                importlib.import_module(name)
        elif action == "set" and _variable(name) != value[0]:
            original.setdefault(name, _variable(name))
            _set_variable(name, value[0])
    for name, old in original.items():
        _set_variable(name, old)


def _variable(name: str) -> str | None:
    """Read without being noted as read."""
    value = os.environ._data.get(os.fsencode(name))  # type: ignore[attr-defined]
    return None if value is None else os.fsdecode(value)


def _set_variable(name: str, value: str | None) -> None:
    if value is not None:
        os.environ[name] = value
    elif _variable(name) is not None:
        del os.environ[name]
