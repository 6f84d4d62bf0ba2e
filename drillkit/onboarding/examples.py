"""Made-up values for a first scenario."""

import contextlib
from typing import Any

from pydantic import JsonValue

from drillkit.llm.builtin.chooser import Chooser
from drillkit.llm.builtin.instances import Unsatisfied, instance_of
from drillkit.llm.builtin.wording import suggests

REQUEST = "Please look into my request and see it through."
_NUMERIC = frozenset({"cents", "amount", "count", "total", "quantity", "price", "step", "limit"})
_PLAIN_ANSWERS: tuple[JsonValue, ...] = (True, "yes", {"approved": True}, [{"type": "accept"}])


def example(name: str, schema: dict[str, Any]) -> JsonValue:
    if name == "messages":
        return [{"role": "user", "content": REQUEST}]
    schema = schema or {"type": "integer" if suggests(name, _NUMERIC) else "string"}
    whole = {"properties": {name: schema}, "required": [name], "$defs": schema.get("$defs", {})}
    with contextlib.suppress(Unsatisfied):
        if isinstance(made := instance_of(whole, Chooser(name), is_late=False), dict):
            return made[name]
    return None


def approvals_for(asked: JsonValue) -> list[dict[str, JsonValue]]:
    """Rules that could answer an interrupt, the likeliest first."""
    match asked:
        case {"action_requests": [{"name": str(action)}, *_] as actions}:  # LangChain's middleware
            return [
                {"when": action, "answer": {"decisions": [{"type": "approve"} for _ in actions]}}
            ]
        case [{"action_request": {"action": str(action)}, "config": dict(allowed)}, *_]:
            return [{"when": action, "answer": [_inbox_answer(allowed)]}]
        case {"action_request": {"action": str(action)}, "config": dict(allowed)}:
            return [
                {"when": action, "answer": x} for y in [_inbox_answer(allowed)] for x in (y, [y])
            ]
    return [{"answer": answer} for answer in _PLAIN_ANSWERS]


def _inbox_answer(allowed: dict[str, JsonValue]) -> JsonValue:
    """In the form of LangChain's Agent Inbox."""
    if allowed.get("allow_accept"):
        return {"type": "accept"}
    return {"type": "response", "args": "Go ahead."}
