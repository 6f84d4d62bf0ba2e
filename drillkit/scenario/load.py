"""From a file or a bare command to a checked project."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from drillkit.records.errors import SetupError
from drillkit.scenario.document import read_document
from drillkit.scenario.mistakes import refusal, schema_mistakes
from drillkit.scenario.references import reference_mistakes
from drillkit.scenario.schema import Project, Scenario
from drillkit.scenario.target import Target
from drillkit.scenario.templates import escape


def load_project(file: Path) -> Project:
    """Read a scenario file, or the scenario.yaml in a folder."""
    if os.path.isdir(file):
        file /= "scenario.yaml"
    document = read_document(file)
    if not isinstance(document.data, dict):
        raise SetupError(
            f"{file}:1: a scenario needs at least `target:` with a `command:` or `graph:`"
        )
    file = file.parent.resolve() / file.name
    name = file.parent.name if file.stem == "scenario" else file.stem
    data = document.without_anchors()
    try:
        scenario = Scenario.model_validate(data | {"name": data.get("name") or name})
    except ValidationError as error:
        raise refusal(document, schema_mistakes(error)) from None
    mistakes = reference_mistakes(scenario)
    if first := next(mistakes, None):
        raise refusal(document, itertools.chain([first], mistakes))
    return Project(scenario=scenario, folder=file.parent, file=file)


def project_for_command(command: Sequence[str], folder: Path) -> Project:
    folder = folder.resolve()
    target = Target(command=tuple(map(escape, command)))
    return Project(scenario=Scenario(name=folder.name or "command", target=target), folder=folder)
