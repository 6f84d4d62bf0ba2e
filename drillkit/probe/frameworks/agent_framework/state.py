"""Cuts Agent Framework's messages down. A checkpoint does not keep a provider's raw reply."""

from typing import Any

from ...plain import fields_of, plain


def cut(value: Any) -> Any:
    kinds = {x.__name__ for x in type(value).__mro__ if x.__module__.startswith("agent_framework")}
    if "Message" in kinds:
        return _message(value)
    if kinds & {"AgentResponse", "ChatResponse"}:
        return {"messages": [_message(each) for each in value.messages]}
    return value.to_dict() if "Content" in kinds else plain(fields_of(value), cut)


def _message(message: Any) -> dict[str, Any]:
    parts = message.contents
    calls = [{"name": x.name, "args": x.arguments} for x in parts if x.type == "function_call"]
    results = [plain(x.result, cut) for x in parts if x.type == "function_result"]
    lists = {"tool_calls": calls, "tool_results": results}
    return {"role": message.role, "content": message.text} | {x: y for x, y in lists.items() if y}
