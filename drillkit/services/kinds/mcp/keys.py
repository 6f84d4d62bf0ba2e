"""The keys of an `mcp` service."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from drillkit.records.advice import STABLE, Advice
from drillkit.records.attempts import Attempt
from drillkit.scenario.keys.services import WEB_PORTS, NetworkService, Service
from drillkit.scenario.mistakes import unknown
from drillkit.scenario.section import Section
from drillkit.scenario.values import Fixed

_Type = Literal["string", "integer", "number", "boolean", "array", "object"]
_OPTIONAL = "?"


def _as_a_schema(given: object) -> object:
    import jsonschema  # type: ignore[import-untyped]  # slow to import

    if isinstance(given, str):
        if given not in get_args(_Type):
            raise ValueError(unknown("type", given, get_args(_Type)))
        return {"type": given}
    if not isinstance(given, dict):
        raise ValueError("give a type, such as string, or a JSON Schema")
    try:
        jsonschema.Draft202012Validator.check_schema(given)
    except jsonschema.SchemaError as error:
        raise ValueError(f"this is no JSON Schema: {error.message}") from None
    if any(f"'{each}':" in repr(given) for each in ("$ref", "$dynamicRef")):
        raise ValueError("a $ref is not followed; write its schema in its place")
    return given


_Schema = Annotated[
    dict[str, JsonValue], BeforeValidator(_as_a_schema, _Type | dict[str, JsonValue])
]


class ServedTool(Section):
    description: Fixed[str] = ""
    arguments: dict[str, _Schema] = Field(default_factory=dict)
    """One whose name ends in `?` may be left out."""
    reply: JsonValue = None
    read: bool = False
    idempotent: bool = False
    idempotency_field: Annotated[str, Field(min_length=1)] | None = None
    lists: str | None = None
    """The tool whose calls it tells of."""

    @model_validator(mode="after")
    def _reads_or_writes(self) -> Self:
        if self.is_a_read and (self.idempotent or self.idempotency_field):
            raise ValueError("a tool that only reads needs no idempotent or idempotency_field")
        if self.idempotent and self.idempotency_field:
            raise ValueError("give either idempotent or idempotency_field")
        return self

    @property
    def is_a_read(self) -> bool:
        return self.read or bool(self.lists)

    @property
    def input_schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {x.removesuffix(_OPTIONAL): y for x, y in self.arguments.items()},
            "required": [name for name in self.arguments if not name.endswith(_OPTIONAL)],
        }


def _blank_is_a_tool(value: object) -> object:
    return {} if value is None else value


_ToolOrBlank = Annotated[ServedTool, BeforeValidator(_blank_is_a_tool, ServedTool | None)]

_ON_REPEATS = Advice(
    "The MCP server had applied the call, but the process died before the result of {node} "
    "was stored. The resume ran {node} again, and MCP has no way of its own to tell a repeat.",
    f"Pass the tool a key {STABLE}, and name that argument as its `idempotency_field`. If the "
    "real tool does no harm when it is called twice, give it `idempotent: true` or `read: "
    "true`. If {node} looks first, give the tool that it asks `lists`.",
)


class McpService(NetworkService):
    offers = ("url", "command", "host", "port")
    usual_ports = WEB_PORTS
    safe_to_repeat = f"pass the tool a key {STABLE}"

    kind: Literal["mcp"]
    tools: dict[str, _ToolOrBlank] = Field(default_factory=dict)

    @property
    def honours_keys(self) -> bool:
        return any(tool.idempotency_field for tool in self.tools.values())

    @property
    def declared_reads(self) -> list[str]:
        return [f"/{name}" for name, x in self.tools.items() if x.is_a_read or x.idempotent]

    def mistakes(self, others: Mapping[str, Service]) -> Iterator[tuple[str, str]]:
        writing = [name for name, tool in self.tools.items() if not tool.is_a_read]
        for tool in self.tools.values():
            if tool.lists and tool.lists not in writing:
                yield "tools", unknown("writing tool", tool.lists, writing)

    def explains(self, effect: Attempt, cause: str) -> Advice | None:
        return _ON_REPEATS if cause == "tool-in-flight" and not effect.counts_once else None
