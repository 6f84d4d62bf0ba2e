"""What a project's langgraph.json says of its graphs."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ValidationError

from drillkit.records.errors import SetupError

FILE = "langgraph.json"


def _path_of(graph: object) -> object:
    return graph.get("path") if isinstance(graph, dict) else graph


class LangGraphJson(BaseModel):
    graphs: dict[str, Annotated[str, BeforeValidator(_path_of)]] = {}
    dependencies: list[str] = []
    env: str | dict[str, str] = {}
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
        return LangGraphJson.model_validate_json(file.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise SetupError(f"{file}: this is not UTF-8 text; save it as UTF-8") from None
    except ValidationError as error:
        first = error.errors()[0]
        parts = (str(file), ".".join(map(str, first["loc"])), first["msg"])
        raise SetupError(": ".join(filter(None, parts))) from None
