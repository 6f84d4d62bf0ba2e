"""From a file or a bare command to a checked project."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import ValidationError

from drillkit.records.errors import SetupError
from drillkit.scenario.document import Document, read_document
from drillkit.scenario.mistakes import Mistake, schema_mistakes
from drillkit.scenario.references import reference_mistakes
from drillkit.scenario.schema import Project, Scenario
from drillkit.scenario.target import Target
from drillkit.scenario.templates import escape


def load_project(file: Path) -> Project:
    """Read a scenario file, or the scenario.yaml in a folder."""
    if file.is_dir():
        file /= "scenario.yaml"
    document = read_document(file)
    if not isinstance(document.data, dict):
        raise SetupError(
            f"{file}:1: a scenario needs at least `target:` with a `command:` or `graph:`"
        )
    file = file.parent.resolve() / file.name
    name = file.parent.name if file.stem == "scenario" else file.stem
    # Keys that start with x- are room for anchors.
    data = {key: value for key, value in document.data.items() if not key.startswith("x-")}
    try:
        scenario = Scenario.model_validate(data | {"name": data.get("name") or name})
    except ValidationError as error:
        raise refusal(document, schema_mistakes(error)) from None
    if mistakes := list(reference_mistakes(scenario)):
        raise refusal(document, mistakes)
    return Project(scenario=scenario, folder=file.parent, file=file)


def project_for_command(command: Sequence[str], folder: Path) -> Project:
    folder = folder.resolve()
    target = Target(command=tuple(map(escape, command)))
    return Project(scenario=Scenario(name=folder.name or "command", target=target), folder=folder)


def refusal(document: Document, mistakes: Iterable[Mistake]) -> SetupError:
    def describe(mistake: Mistake) -> str:
        place = ".".join(map(str, mistake.at)) or "the file"
        return f"{document.file}:{document.line_of(mistake.at)}: {place}: {mistake.message}"

    in_order = sorted(mistakes, key=lambda mistake: document.line_of(mistake.at))
    return SetupError("\n".join(map(describe, in_order)))
