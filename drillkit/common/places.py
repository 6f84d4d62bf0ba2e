"""Where a path that a scenario names lies in a trial."""

from pathlib import PurePath
from typing import TypeVar

P = TypeVar("P", bound=PurePath)

HOME = "home"
"""A trial's home is beside its workspace. The template has none, so a home starts empty."""


def is_in_the_home(path: str) -> bool:
    return f"{path}/".startswith("~/")


def located(workspace: P, path: str) -> P:
    return workspace.parent / HOME / path[2:] if is_in_the_home(path) else workspace / path
