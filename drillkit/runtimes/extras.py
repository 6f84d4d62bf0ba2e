"""How to add one of drillkit's extras to the environment that it runs in."""

import shlex
import sys
from importlib.metadata import requires
from importlib.util import find_spec


def how_to_add(extra: str) -> str:
    """By its libraries: asked for `drillkit`, an index may answer with another's package."""
    declared = (each.partition(";") for each in requires("drillkit") or ())
    libraries = [name.strip() for name, _, marker in declared if f"extra == '{extra}'" in marker]
    with_pip = [sys.executable, "-m", "pip", "install"]
    installer = with_pip if find_spec("pip") else ["uv", "pip", "install", "-p", sys.executable]
    return f"the extra drillkit[{extra}]. Add it with: {shlex.join([*installer, *libraries])}"
