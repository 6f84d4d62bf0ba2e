"""From a file, a mapping or a bare command to a checked project."""

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from drillkit.common.errors import SetupError
from drillkit.scenario.keys.target import Composed, Target
from drillkit.scenario.mistakes import Mistake, refusal, schema_mistakes
from drillkit.scenario.reading.backslashes import is_surely_a_path, paths_in, with_slashes
from drillkit.scenario.reading.commands import losing_backslashes
from drillkit.scenario.reading.document import Document, document_of, read_document
from drillkit.scenario.reading.input_files import read_inputs
from drillkit.scenario.reading.scalars import Location
from drillkit.scenario.references import reference_mistakes
from drillkit.scenario.schema import Project, Scenario
from drillkit.scenario.templates import escape, texts_in

_HANDED_OVER = {"command", "resume", "client", "args", "env", "build_args", "input", "context"}
_LOSES_ITS_BACKSLASH = "loses its backslash outside quotes, as in a shell"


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
    notes = _backslash_notes({"command": command}, [folder])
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
    typed = {key: data.get(key) for key in ("target", "inputs", "swap")}
    commands = _commands_in(data)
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
    folders = _folders_of(scenario, folder)
    losses = [(at, x) for at, text in commands for x in losing_backslashes(text)]
    mistakes = itertools.chain(
        (_misread(at, word) for at, word in losses if is_surely_a_path(word, folders)),
        reference_mistakes(scenario),
    )
    if first := next(mistakes, None):
        raise refusal(document, itertools.chain([first], mistakes))
    notes += (f"{_key(at)} has {word}, which {_LOSES_ITS_BACKSLASH}." for at, word in losses)
    notes += _backslash_notes(typed, folders)
    return Project(scenario=scenario, folder=folder, notes=tuple(notes))


def _folders_of(scenario: Scenario, folder: Path) -> list[Path]:
    """Those that its programs' paths may be relative to."""
    workdirs = {each.workdir for each in scenario.target.programs.values() if not each.has_image}
    return [folder, *(folder / each for each in workdirs if each)]


def _commands_in(data: object) -> Iterator[tuple[Location, str]]:
    """Those that are typed as one string."""
    for at, text in texts_in(data):
        match at:
            case (
                ("target" | "swap", "command" | "resume" | "client")
                | ("target", "processes", _, "command" | "resume")
                | ("services", _, "command" | "ready" | "reset")
            ):
                yield at, text


def _misread(at: Location, path: str) -> Mistake:
    try:
        return Mistake(at, f"{path} {_LOSES_ITS_BACKSLASH}; for a path, write {with_slashes(path)}")
    except ValueError as error:
        return Mistake(at, str(error))


def _backslash_notes(typed: object, folders: Sequence[Path]) -> Iterator[str]:
    """What is handed to the target is never changed, since only the target knows what it is."""
    for at, text in texts_in(typed):
        if _HANDED_OVER.isdisjoint(at):
            continue
        for path, meant in paths_in(text, folders):
            words = f"{path}, whose backslash parts no folders. For a path, write {meant}."
            yield f"{_key(at)} has {words}"


def _key(at: Location) -> str:
    return ".".join(part for part in at if isinstance(part, str))


def _compose_in(document: Document, target: object) -> Composed | None:
    if not (isinstance(target, dict) and target.get("compose")):
        return None
    try:
        return Composed.model_validate(target)
    except ValidationError as error:
        mistakes = schema_mistakes(error, Composed)
        raise refusal(document, (x._replace(at=("target", *x.at)) for x in mistakes)) from None
