"""A JSON Lines file of inputs."""

import json
from pathlib import Path
from typing import Any

from drillkit.common.errors import SetupError
from drillkit.scenario.reading.document import document_of
from drillkit.scenario.reading.text_files import read_text

_A_LINE = 'each line is one object, such as {"name": "large", "input": {"cents": 900000}}'


def read_inputs(file: Path) -> Any:
    """As they would stand under `inputs:`. One with no `name` is called after its line."""
    inputs: dict[str, object] = {}
    for number, line in enumerate(read_text(file, "file of inputs").split("\n"), 1):
        if line.strip():
            keys = _object_in(line, f"{file}:{number}")
            if (name := str(keys.pop("name", f"line-{number}"))) in inputs:
                raise SetupError(f"{file}:{number}: an earlier input is called {name} too")
            inputs[name] = keys
    if not inputs:
        raise SetupError(f"{file}: there is no input here; {_A_LINE}")
    return document_of({"inputs": inputs}).data["inputs"]


def _object_in(line: str, place: str) -> dict[str, object]:
    try:
        keys = json.loads(line)
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", "it is too large")
        raise SetupError(f"{place}: this is not JSON ({problem}); {_A_LINE}") from None
    if not isinstance(keys, dict):
        raise SetupError(f"{place}: {_A_LINE}")
    return keys
