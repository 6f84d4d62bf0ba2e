"""Where the entries of a target's PYTHONPATH lead.

Python passes over an entry that is not there, and would import other code in silence.
"""

import os
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.scenario.keys.target import Target
from drillkit.scenario.schema import Project
from drillkit.workspace.template import Selection


def place_of(entry: str, spec: Target, project: Project) -> Path:
    """In a run with no drill."""
    return Path(os.path.normpath(project.folder / (spec.workdir or "") / entry))


def not_copied(python_path: str, spec: Target, project: Project) -> dict[str, Path]:
    """The entries that no trial's copy of the folder has, with their places."""
    places = {x: place_of(x, spec, project) for x in python_path.split(os.pathsep) if x}
    return {
        entry: place
        for entry, place in places.items()
        if os.path.exists(place) and not Selection.of(project).has(place / "__init__.py")
    }


def require_imports_sent(project: Project, where: str, shares_paths: bool = False) -> None:
    """For trials on another machine. One that `shares_paths` is taken to have the absolute ones."""
    for spec in (each for each in project.scenario.programs if not each.has_image):
        for entry in not_copied(spec.env.get("PYTHONPATH", ""), spec, project):
            if not (shares_paths and os.path.isabs(entry)):
                raise SetupError(
                    f"PYTHONPATH names {entry}, which is not copied with the scenario's folder "
                    f"and so is not on {where}; install that code, or put it into an image"
                )
