"""Takes the guard and the marks from drillkit's source. An sdist has its own copy of them."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "drillkit_guard"


class FromDrillkit(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root).resolve()
        if (here / "PKG-INFO").exists():
            return
        source = here.parent.parent / "drillkit"
        if not (source / "guard").is_dir():
            raise FileNotFoundError(f"{source}/guard is missing; build within drillkit's checkout")
        files = {
            x: x.relative_to(source / "guard").as_posix() for x in source.glob("guard/**/*.py")
        }
        files |= {source / name: name for name in ("marks.py", "py.typed")}
        for file, name in files.items():
            build_data["force_include"][str(file)] = f"{PACKAGE}/{name}"
