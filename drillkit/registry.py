"""Finds services, faults, frameworks and model APIs: drillkit's own, and other packages'."""

import functools
import importlib
import pkgutil
import re
from collections.abc import Iterator, Mapping
from importlib import metadata
from typing import Generic, TypeVar

from drillkit.common.errors import SetupError

T = TypeVar("T")

_entry_points = functools.cache(metadata.entry_points)


class Registry(Mapping[str, T], Generic[T]):
    """What each module declares as `variable`, by the module's name. A module is one of those in
    `package`, or one that an entry point in `group` names. None is imported before it is needed."""

    def __init__(self, group: str, package: str, variable: str, kind: type[T]) -> None:
        self._group, self._package, self._variable, self._kind = group, package, variable, kind

    def __iter__(self) -> Iterator[str]:
        return iter(self.modules)

    def __len__(self) -> int:
        return len(self.modules)

    def __contains__(self, name: object) -> bool:
        return name in self.modules

    def __getitem__(self, name: str) -> T:
        module = self.modules[name]
        try:
            declared: T = getattr(importlib.import_module(module), self._variable)
        except Exception as error:
            raise SetupError(
                f"cannot load {name}, of {self._group}, from {module}: {error}"
            ) from error
        if not isinstance(declared, self._kind):
            raise SetupError(f"{self._variable} in {module} is not a {self._kind.__name__}")
        return declared

    @functools.cached_property
    def modules(self) -> dict[str, str]:
        own = pkgutil.iter_modules(importlib.import_module(self._package).__path__)
        found = {each.name.replace("_", "-"): f"{self._package}.{each.name}" for each in own}
        for entry in sorted(_entry_points().select(group=self._group), key=lambda x: x.name):
            if not re.fullmatch("[a-z0-9-]+", name := entry.name.replace("_", "-")):
                raise SetupError(f"{entry.module} needs a name of a-z, 0-9 and - in {self._group}")
            if found.setdefault(name, entry.module) != entry.module:
                raise SetupError(
                    f"{found[name]} and {entry.module} both add {name} to "
                    f"{self._group}; uninstall or rename one of them"
                )
        return found
