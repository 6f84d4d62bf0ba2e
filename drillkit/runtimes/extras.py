"""How to add one of drillkit's extras to the environment that it runs in."""

import shlex
import sys
from importlib.metadata import requires
from importlib.util import find_spec
from typing import NamedTuple

from drillkit.common.errors import SetupError


def how_to_add(extra: str) -> str:
    """By its libraries: asked for `drillkit`, an index may answer with another's package."""
    declared = (each.partition(";") for each in requires("drillkit") or ())
    libraries = [name.strip() for name, _, marker in declared if f"extra == '{extra}'" in marker]
    with_pip = [sys.executable, "-m", "pip", "install"]
    installer = with_pip if find_spec("pip") else ["uv", "pip", "install", "-p", sys.executable]
    return f"the extra drillkit[{extra}]. Add it with: {shlex.join([*installer, *libraries])}"


class Extra(NamedTuple):
    name: str
    modules: tuple[str, ...]
    """Those that show it to be installed."""

    def require(self, service: str) -> str:
        if not all(map(find_spec, self.modules)):
            raise SetupError(f"the service {service} needs {how_to_add(self.name)}")
        return f"drillkit[{self.name}], for {service}"
