"""Made-up values for a first scenario."""

import contextlib
from typing import Any

from pydantic import JsonValue

from drillkit.llm.builtin.chooser import Chooser
from drillkit.llm.builtin.instances import Unsatisfied, instance_of
from drillkit.llm.builtin.wording import suggests

REQUEST = "Please look into my request and see it through."
_NUMERIC = frozenset({"cents", "amount", "count", "total", "quantity", "price", "step", "limit"})
_A_SCHEMA: JsonValue = {
    # LangChain makes a tool of it, and so wants these two.
    "title": "Result",
    "description": "What was found.",
    "type": "object",
    "properties": {"summary": {"type": "string"}},
    "required": ["summary"],
}


def example(name: str, schema: dict[str, Any]) -> JsonValue:
    if name == "messages":
        return [{"role": "user", "content": REQUEST}]
    if name.endswith("schema") and schema.get("type") == "object" and "properties" not in schema:
        return _A_SCHEMA
    schema = schema or {"type": "integer" if suggests(name, _NUMERIC) else "string"}
    whole = {"properties": {name: schema}, "required": [name], "$defs": schema.get("$defs", {})}
    with contextlib.suppress(Unsatisfied):
        if isinstance(made := instance_of(whole, Chooser(name), is_late=False), dict):
            return made[name]
    return None
