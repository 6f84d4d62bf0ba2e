"""From a file, a mapping or a bare command to a checked project."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from drillkit.common.errors import SetupError
from drillkit.scenario.keys.target import Target
from drillkit.scenario.mistakes import refusal, schema_mistakes
from drillkit.scenario.reading.document import Document, document_of, read_document
from drillkit.scenario.reading.input_files import read_inputs
from drillkit.scenario.references import reference_mistakes
from drillkit.scenario.schema import Project, Scenario
from drillkit.scenario.templates import escape


def load_project(file: Path) -> Project:
    """Read a scenario file, or the scenario.yaml in a folder."""
    if os.path.isdir(file):
        file /= "scenario.yaml"
    document = read_document(file)
    file = file.parent.resolve() / file.name
    name = file.parent.name if file.stem == "scenario" else file.stem
    return Project(
        scenario=_scenario_in(document, name, file.parent), folder=file.parent, file=file
    )


def project_for_mapping(keys: Mapping[str, object], folder: Path) -> Project:
    if not (folder := folder.resolve()).is_dir():
        raise SetupError(f"{folder} is no folder")
    scenario = _scenario_in(document_of(keys), folder.name or "scenario", folder)
    return Project(scenario=scenario, folder=folder, is_from_a_mapping=True)


def project_for_command(command: Sequence[str], folder: Path) -> Project:
    folder = folder.resolve()
    target = Target(command=tuple(map(escape, command)))
    return Project(scenario=Scenario(name=folder.name or "command", target=target), folder=folder)


def _scenario_in(document: Document, name: str, folder: Path) -> Scenario:
    if not isinstance(document.data, dict):
        needs = "a scenario needs at least `target:` with a `command:` or `graph:`"
        raise SetupError(f"{document.place_of(())}: {needs}")
    data = document.without_anchors()
    if isinstance(file := data.get("inputs"), str):
        data["inputs"] = read_inputs(folder / file)
    try:
        scenario = Scenario.model_validate(data | {"name": data.get("name") or name})
    except ValidationError as error:
        raise refusal(document, schema_mistakes(error)) from None
    mistakes = reference_mistakes(scenario)
    if first := next(mistakes, None):
        raise refusal(document, itertools.chain([first], mistakes))
    return scenario
