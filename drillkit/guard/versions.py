"""What a checkpoint means something together with."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .sealing import digest

PARTS = ("model", "prompt", "tools", "graph", "embeddings", "build")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")  # differs in each process

Fingerprint = Mapping[str, str]


def _about_a_token_in_four(text: str) -> int:
    return len(text) // 4


@dataclass(frozen=True)
class Model:
    name: str
    context_tokens: int | None = None
    calls_tools: bool = True
    structured_output: bool = True
    call_ids: str = ".*"
    """A regular expression for the ids of tool calls that its provider accepts."""
    count_tokens: Callable[[str], int] = _about_a_token_in_four


@dataclass(frozen=True)
class Setup:
    """What this process runs with."""

    model: Model
    prompt: str | Sequence[str] = ""
    tools: Sequence[Any] = ()
    """JSON schemas, LangChain tools or functions."""
    embeddings: str = ""
    build: str = ""

    def __post_init__(self) -> None:
        if not all(isinstance(each, str) for each in self.prompts):
            raise TypeError("a prompt is text; give a template's own text")

    @property
    def prompts(self) -> list[str]:
        return [self.prompt] if isinstance(self.prompt, str) else list(self.prompt)

    @property
    def tool_schemas(self) -> dict[str, object]:
        return dict(map(_named_schema, self.tools))

    def fingerprint(self, graph: object = "") -> Fingerprint:
        """`graph` is any JSON that describes its shape."""
        return {
            "model": self.model.name,
            "prompt": digest(self.prompts),
            "tools": digest(self.tool_schemas),
            "graph": digest(graph),
            "embeddings": self.embeddings,
            "build": self.build,
        }


def _named_schema(tool: Any) -> tuple[str, object]:
    if isinstance(tool, Mapping):
        function = tool.get("function", tool)
        return function.get("name") or function["type"], function
    if schema := getattr(tool, "tool_call_schema", None):
        return tool.name, schema if isinstance(schema, dict) else schema.model_json_schema()
    if not hasattr(tool, "__name__"):
        raise TypeError(f"a tool is a JSON schema, a LangChain tool or a function, not {tool!r}")
    return tool.__name__, [inspect.getdoc(tool), _ADDRESS.sub("", str(inspect.signature(tool)))]


def changed_parts(old: Fingerprint, new: Fingerprint) -> list[str]:
    return [part for part in PARTS if old.get(part) != new.get(part)]
