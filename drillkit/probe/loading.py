"""Loads the adapter of a framework once the target imports that framework."""

import builtins
import contextlib
import functools
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

from .core import Probe
from .imports import when_imported

if TYPE_CHECKING:
    from .adapters import Framework

ADDED = "added"
"""The folder, in the probe's copy, for the adapters of other packages."""


def install(probe: Probe) -> None:
    for adapter, modules in probe.settings["frameworks"]["adapters"].items():
        for module in modules:
            when_imported(module, functools.partial(_attach, probe, adapter, module))


def load_all(probe: Probe) -> Iterator["Framework"]:
    for adapter in probe.settings["frameworks"]["adapters"]:
        with contextlib.suppress(Exception):  # It is a problem only for a target that needs it.
            yield _load(adapter)


def _attach(probe: Probe, adapter: str, name: str, module: ModuleType) -> None:
    try:
        _load(adapter).attach[name](probe, module)
    except Exception as error:
        probe.tell("problem", text=f"the adapter {adapter} cannot attach to {name}: {error!r}")


@functools.cache
def _load(adapter: str) -> "Framework":
    file = os.path.join(os.path.dirname(__file__), ADDED, f"{adapter}.py")
    if os.path.exists(file):
        module = _run_added(f"{__package__}.{ADDED}.{adapter}", file)
    else:
        module = importlib.import_module(adapter.removeprefix("drillkit.probe"), __package__)
    framework: Framework = module.FRAMEWORK
    return framework


def _run_added(name: str, file: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import_for_an_adapter}
    spec.loader.exec_module(module)
    return module


def _import_for_an_adapter(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> object:
    """The target may have no drillkit, or one whose copy of the probe is not the running one."""
    if level or name.partition(".")[0] != "drillkit":
        return __import__(name, globals, locals, fromlist, level)
    if name not in ("drillkit", "drillkit.adapters"):
        raise ImportError(f"of drillkit, an adapter can import only drillkit.adapters, not {name}")
    adapters = importlib.import_module(".adapters", __package__)
    return adapters if fromlist and name != "drillkit" else SimpleNamespace(adapters=adapters)
