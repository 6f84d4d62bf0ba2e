"""The files that a scenario's services may read."""

import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import JsonValue

from drillkit.scenario.schema import Project


def named_by_services(project: Project) -> set[Path]:
    """Any text in a service's keys may name a file or folder, which it reads when it is set up."""
    keys = [each.model_dump(mode="json") for each in project.scenario.services.values()]
    return {Path(os.path.normpath(project.folder / x)) for x in _texts([*keys]) if x.strip("/")}


def _texts(value: JsonValue) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
