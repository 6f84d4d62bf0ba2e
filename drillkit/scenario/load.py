"""From a file, a mapping or a bare command to a checked project."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from drillkit.common.errors import SetupError
from drillkit.scenario.keys.target import Composed, Target
from drillkit.scenario.mistakes import Mistake, refusal, schema_mistakes
from drillkit.scenario.reading.backslashes import with_slashes
from drillkit.scenario.reading.document import Document, document_of, read_document
from drillkit.scenario.reading.input_files import read_inputs
from drillkit.scenario.references import reference_mistakes
from drillkit.scenario.schema import Project, Scenario
from drillkit.scenario.templates import escape
from drillkit.scenario.windows_paths import Backslashes, backslash_notes


def scenario_in(folder: Path) -> Path:
    """A folder's own scenario, under any spelling that the gate finds. It may be missing."""
    usual = folder / "scenario.yaml"
    others = sorted(x for x in folder.glob("*") if x.name.lower() in (usual.name, "scenario.yml"))
    return usual if usual in others or not others else others[0]


def load_project(file: Path, folder: Path | None = None) -> Project:
    """Read a scenario file, or the one in a folder. It may be for another `folder`."""
    if os.path.isdir(file):
        file = scenario_in(file)
    document = read_document(file)
    file = file.parent.resolve() / file.name
    name = file.parent.name if file.stem == "scenario" else file.stem
    return _project_in(document, name, folder or file.parent).model_copy(update={"file": file})


def project_for_mapping(keys: Mapping[str, object], folder: Path) -> Project:
    if not (folder := folder.resolve()).is_dir():
        raise SetupError(f"{folder} is no folder")
    project = _project_in(document_of(keys), folder.name or "scenario", folder)
    return project.model_copy(update={"is_from_a_mapping": True})


def project_for_command(command: Sequence[str], folder: Path) -> Project:
    folder = folder.resolve()
    target = Target(command=tuple(map(escape, command)))
    scenario = Scenario(name=folder.name or "command", target=target)
    notes = backslash_notes({"command": command}, [folder])
    return Project(scenario=scenario, folder=folder, notes=tuple(notes))


def _with_requests_placed(data: dict[str, Any]) -> dict[str, Any]:
    """As under Compose, `target.server` adds to the keys of the one process that is a server."""
    match data.get("target"):
        case {"server": dict(requests), "processes": dict(processes), **others}:
            servers = {x: y for x, y in processes.items() if isinstance(y, dict) and "server" in y}
            match [*servers.items()]:
                case [(name, {"server": dict(own)} as process)]:
                    processes = processes | {name: process | {"server": own | requests}}
                    return data | {"target": others | {"processes": processes}}
    return data


def _project_in(document: Document, name: str, folder: Path) -> Project:
    if not isinstance(document.data, dict):
        needs = "a scenario needs at least `target:` with a `command:` or `graph:`"
        raise SetupError(f"{document.place_of(())}: {needs}")
    data = document.without_anchors()
    if isinstance(file := data.get("inputs"), str):
        try:
            data["inputs"] = read_inputs(folder / with_slashes(file))
        except ValueError as error:
            raise refusal(document, [Mistake(("inputs",), str(error))]) from None
    typed = data
    notes: list[str] = []
    if asked := _compose_in(document, data.get("target")):
        from drillkit.scenario.compose.keys import with_compose  # Few scenarios need it.

        try:
            data, notes = with_compose(data, asked, folder)
        except SetupError as error:
            raise SetupError(f"{document.place_of(('target', 'compose'))}: {error}") from None
    try:
        scenario = Scenario.model_validate(
            _with_requests_placed(data) | {"name": data.get("name") or name}
        )
    except ValidationError as error:
        raise refusal(document, schema_mistakes(error)) from None
    backslashes = Backslashes(typed, scenario, folder)
    mistakes = itertools.chain(backslashes.mistakes(), reference_mistakes(scenario))
    if first := next(mistakes, None):
        raise refusal(document, itertools.chain([first], mistakes))
    notes += backslashes.notes()
    return Project(scenario=scenario, folder=folder, notes=tuple(notes))


def _compose_in(document: Document, target: object) -> Composed | None:
    if not (isinstance(target, dict) and target.get("compose")):
        return None
    try:
        return Composed.model_validate(target)
    except ValidationError as error:
        mistakes = schema_mistakes(error, Composed)
        raise refusal(document, (x._replace(at=("target", *x.at)) for x in mistakes)) from None
