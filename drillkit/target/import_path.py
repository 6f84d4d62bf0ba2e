"""The entries of a target's PYTHONPATH that no trial's copy of its folder has."""

import os
from pathlib import Path

from drillkit.scenario.keys.target import Target
from drillkit.scenario.schema import Project
from drillkit.workspace.template import Selection


def not_copied(python_path: str, spec: Target, project: Project) -> dict[str, Path]:
    """Each with its place on this machine. Python passes over an entry that is not there, and
    would import other code in silence."""
    start, copied = project.folder / (spec.workdir or ""), Selection.of(project)
    places = {x: Path(os.path.normpath(start / x)) for x in python_path.split(os.pathsep) if x}
    return {
        entry: place
        for entry, place in places.items()
        if os.path.exists(place) and not copied.has(place / "__init__.py")
    }
