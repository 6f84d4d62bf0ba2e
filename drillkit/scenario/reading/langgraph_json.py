"""What a project's langgraph.json says of its graphs."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ValidationError

from drillkit.common.errors import SetupError
from drillkit.scenario.reading.text_files import read_text
from drillkit.scenario.templates import as_text
from drillkit.scenario.values import Slashed

FILE = "langgraph.json"


def _path_of(graph: object) -> object:
    return graph.get("path") if isinstance(graph, dict) else graph


def _variables(env: object) -> object:
    if not isinstance(env, dict):
        return {} if env is None else env
    return {name: as_text(value) for name, value in env.items() if value is not None}


class LangGraphJson(BaseModel):
    graphs: dict[str, Annotated[Slashed, BeforeValidator(_path_of)]] = {}
    dependencies: list[Slashed] = []
    env: Annotated[Slashed | dict[str, str], BeforeValidator(_variables)] = {}
    """A file of variables, or the variables."""

    def import_path(self) -> list[str]:
        """LangGraph's server installs each local dependency."""
        local = [each for each in self.dependencies if each.startswith(".")] or ["."]
        return [f"{folder}/{below}" for folder in local for below in ("src", ".")]


def read_langgraph_json(folder: Path) -> LangGraphJson:
    """An empty one where there is no such file."""
    if not (file := folder / FILE).is_file():
        return LangGraphJson()
    try:
        # Numbers stay as typed, since only variables can be one.
        data = json.loads(read_text(file, FILE), parse_int=str, parse_float=str)
        return LangGraphJson.model_validate(data)
    except json.JSONDecodeError as error:
        hint = "JSON allows no comments, single quotes or trailing commas"
        raise SetupError(f"{file}:{error.lineno}: {error.msg}; {hint}") from None
    except RecursionError:
        raise SetupError(f"{file}: this is nested too deep") from None
    except ValidationError as error:
        first = error.errors()[0]
        parts = (str(file), ".".join(map(str, first["loc"])), first["msg"])
        raise SetupError(": ".join(filter(None, parts))) from None
