"""What a scenario says of one tool: of LangChain, of an agent SDK, or on an MCP server."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, JsonValue, model_validator

from drillkit.scenario.keys.services import Delivery
from drillkit.scenario.section import Section

ToolMark = Literal["effect", "idempotent", "read-only"]
_HAVE_DEFAULTS = ("mark", "delivery", "stub")


class Tool(Section):
    mark: ToolMark = "effect"
    delivery: Delivery = "exactly-once"
    stub: bool = False
    """Its body does not run."""
    result: JsonValue = None
    """What the stub returns. Without the key, a result is made up."""

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, data: object) -> object:
        """But `result: null` is a result."""
        if not isinstance(data, dict):
            return data
        given = {key: x for key, x in data.items() if x is not None or key not in _HAVE_DEFAULTS}
        return {"stub": "result" in given} | given

    @model_validator(mode="after")
    def _only_a_stub_has_a_result(self) -> Self:
        if "result" in self.model_fields_set and not self.stub:
            raise ValueError("only a stub has a result; remove `result` or `stub: false`")
        return self

    @property
    def is_effect(self) -> bool:
        return self.mark != "read-only"


def _long_form(value: object) -> object:
    if value is None:
        raise ValueError("give a mark (effect, idempotent or read-only), or {stub: true}")
    return {"mark": value} if isinstance(value, str) else value


ToolOrMark = Annotated[Tool, BeforeValidator(_long_form, Tool | ToolMark)]
