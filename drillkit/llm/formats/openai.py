"""What OpenAI's APIs have in common. Chat completions wrap in `{kind: …}` what Responses do not."""

from collections.abc import Callable

from drillkit.llm.conversation import Json, Question, Refused, Role, Tool, ToolChoice
from drillkit.llm.declaration import Rules
from drillkit.llm.formats.reading import get, need, objects, one_of, unsupported
from drillkit.llm.ids import random_id

Wrap = Callable[[Json], Json]

RULES = Rules("openai", lambda _: random_id("call_"), context_tokens=1_000_000)
SETTINGS: dict[str, str | None] = {
    **{name: name for name in ("temperature", "top_p", "parallel_tool_calls")},
    # No provider promises anything for a seed, and each model has its own way to think.
    **dict.fromkeys(("seed", "thinking", "reasoning.summary")),
}
ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
NOT_SETTINGS = (
    *("model", "tools", "tool_choice", "store", "metadata", "user", "safety_identifier"),
    *("service_tier", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
)
_CHOICES: dict[str, ToolChoice] = {
    "auto": "auto",
    "none": "none",
    "required": "required",
    "any": "required",  # Mistral's word
}


def headers(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def write_error(refusal: Refused) -> Json:
    error = {"message": str(refusal), "type": "invalid_request_error"}
    return {"error": error | {"param": None, "code": refusal.code}}


def trims_context(settings: Json) -> bool:
    return settings.get("truncation") == "auto" or bool(settings.get("context_management"))


def read_tools(body: Json, unwrap: Wrap) -> tuple[tuple[Tool, ...], ToolChoice, str | None]:
    """The tools that may be called, the choice, and the tool that is forced."""
    tools = tuple(_read_tool(each, unwrap) for each in objects(body, "tools"))
    choice = body.get("tool_choice") or "auto"
    if not isinstance(choice, dict):
        return tools, one_of(choice, _CHOICES, "tool_choice"), None
    if choice.get("type") != "allowed_tools":
        return tools, "required", _read_tool(choice, unwrap).name
    allowed = unwrap(choice)
    names = {_read_tool(each, unwrap).name for each in objects(allowed, "tools")}
    mode = one_of(allowed.get("mode"), _CHOICES, "mode")
    return tuple(tool for tool in tools if tool.name in names), mode, None


def _read_tool(tool: Json, unwrap: Wrap) -> Tool:
    if (kind := need(tool, "type", str)) != "function":
        raise unsupported(f"tools of type `{kind}`")
    spec = unwrap(tool)
    schema: Json = get(spec, "parameters", {"type": "object", "properties": {}})
    return Tool(need(spec, "name", str), get(spec, "description", ""), schema)


def read_output_schema(output_format: Json, unwrap: Wrap) -> Json | None:
    kinds = {kind: kind for kind in ("text", "json_object", "json_schema")}
    kind = one_of(output_format.get("type", "text"), kinds, "type")
    if kind == "json_schema":
        return get(unwrap(output_format), "schema", {})
    return {} if kind == "json_object" else None


def write_tools(question: Question, wrap: Wrap) -> Json:
    if not question.tools:
        return {}
    tools = [
        {"name": tool.name, "description": tool.description, "parameters": tool.schema}
        for tool in question.tools
    ]
    forced = question.forced_tool and wrap({"type": "function", "name": question.forced_tool})
    return {
        # Strict mode takes only some schemas, and another API's need not be among them.
        "tools": [wrap({"type": "function", **tool, "strict": False}) for tool in tools],
        "tool_choice": forced or question.tool_choice,
    }


def write_output_format(schema: Json, wrap: Wrap) -> Json:
    if not schema:
        return {"type": "json_object"}
    return wrap({"type": "json_schema", "name": "answer", "schema": schema, "strict": False})
