"""The frameworks that drillkit has an adapter for: its own, and those of other packages."""

import functools
from collections.abc import Mapping

from drillkit.common.errors import SetupError
from drillkit.probe.adapters import Framework
from drillkit.registry import Registry

BUILT_IN = "drillkit.probe.frameworks"
FRAMEWORKS = Registry("drillkit.frameworks", BUILT_IN, "FRAMEWORK", Framework)


@functools.cache
def frameworks() -> Mapping[str, Framework]:
    """By the module that declares each."""
    found = {module: FRAMEWORKS[name] for name, module in FRAMEWORKS.modules.items()}
    owners: dict[str, str] = {}
    for module, framework in found.items():
        _require_well_formed(module, framework)
        if (owner := owners.setdefault(framework.name, module)) != module:
            raise SetupError(f"{owner} and {module} both declare the framework {framework.name}")
    return found


def framework_named(name: str | None) -> Framework:
    """A history may name none, or one whose adapter is not installed here."""
    named = (each for each in frameworks().values() if each.name == name)
    return next(named, Framework(name or "", attach={}))


def _require_well_formed(module: str, framework: Framework) -> None:
    if not isinstance(framework.attach, Mapping) or not framework.attach:
        raise SetupError(f"{module}.FRAMEWORK: `attach` must map a module's name to a function")
    # A text would count as its letters, and each letter matches far too much.
    for field in ("packages", "checkpointers", "tables", "bookkeeping_tables", "checkpoint_texts"):
        if isinstance(value := getattr(framework, field), str) or not all(value):
            raise SetupError(f"{module}.FRAMEWORK: `{field}` must be a tuple of non-empty texts")
