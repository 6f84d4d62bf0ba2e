"""Requests and replies, each read and written both as a server and as a client."""

import itertools
from collections.abc import Iterator, Sequence

from drillkit.llm.apis.messages.threads import NO_THREAD
from drillkit.llm.conversation import (
    Answer,
    Call,
    Json,
    Message,
    Question,
    Refused,
    Restore,
    Role,
    Thought,
    Tool,
    ToolChoice,
)
from drillkit.llm.formats.reading import (
    CONTEXT_EXCEEDED,
    checked,
    get,
    joined,
    need,
    objects,
    one_of,
    parts_of,
    read_content,
    reject_features,
    reply_text,
    system_text,
    unsupported,
    without,
)
from drillkit.llm.formats.translation import (
    alternating,
    object_arguments,
    translate,
    untranslatable,
)
from drillkit.llm.ids import random_id

_UNSUPPORTED = ("mcp_servers", "container")
_NOT_SETTINGS = (
    *("model", "system", "messages", "tools", "tool_choice", "output_config", "output_format"),
    *("metadata", "cache_control", "service_tier", "inference_geo"),
)
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_CHOICES: dict[str, ToolChoice] = {
    "auto": "auto",
    "none": "none",
    "any": "required",
    "tool": "required",
}
_THINKING = ("thinking", "redacted_thinking")
_REDACTED = "redacted:"  # Marks a signature as the data of a redacted block.
_MAX_TOKENS = 4096  # The other APIs need no limit, and this one does.
_TOO_LONG = "prompt is too long"


def read_request(body: Json) -> Question:
    reject_features(body, _UNSUPPORTED)
    whole = without(body, ["stream"])
    choice: Json = get(body, "tool_choice", {"type": "auto"})
    config = get(body, "output_config", Json())
    output_format = get(config, "format", Json()) or get(body, "output_format", Json())
    settings = without(whole, _NOT_SETTINGS)
    if effort := without(config, ["format"]):
        settings["output_config"] = effort
    if choice.get("disable_parallel_tool_use"):
        settings["parallel_tool_calls"] = False
    if not (turns := objects(body, "messages")):
        raise ValueError("messages: at least one message is required")
    system = Message("system", *read_content(parts_of(body, "system")))
    question = Question(
        api="messages",
        model=need(body, "model", str),
        messages=(*[system] * bool(system.text), *_read_turns(turns)),
        tools=tuple(map(_read_tool, objects(body, "tools"))),
        tool_choice=one_of(choice.get("type"), _CHOICES, "tool_choice.type"),
        forced_tool=need(choice, "name", str) if choice["type"] == "tool" else None,
        output_schema=need(output_format, "schema", dict) if output_format else None,
        wants_thinking=get(body, "thinking", Json()).get("type") not in (None, "disabled"),
        settings=settings,
        body=without(whole, ["thread"]),  # An upstream has none of the gateway's threads.
    )
    return checked(question)


def with_thoughts(body: Json, restore: Restore) -> Json:
    def restored(blocks: list[Json]) -> Iterator[Json]:
        for block in blocks:
            if block["type"] not in _THINKING:
                yield block
            elif thought := restore(_read_thought(block)):
                yield _write_thought(thought)

    turns = []
    for turn in body["messages"]:
        if not isinstance(turn.get("content"), list):
            turns.append(turn)
        elif blocks := list(restored(turn["content"])):
            turns.append(turn | {"content": blocks})
    return body | {"messages": turns}


def write_reply(request: Json, model_name: str, answers: Sequence[Answer]) -> Json:
    (answer,) = answers
    said = Message("assistant", answer.text, thoughts=answer.thoughts, calls=answer.calls)
    ending = "max_tokens" if answer.is_cut_short else "tool_use" if answer.calls else "end_turn"
    return {
        "id": random_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": model_name,
        "content": list(_write_blocks(said)),
        "stop_reason": ending,
        "stop_sequence": None,
        "usage": {
            "input_tokens": answer.input_tokens,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": 0,
            "output_tokens": answer.output_tokens,
        },
    }


def write_error(refusal: Refused) -> Json:
    message = str(refusal)
    # This API has no codes, so clients go by these words.
    if refusal.code == CONTEXT_EXCEEDED and _TOO_LONG not in message:
        message = f"{_TOO_LONG}: {message}"
    kind = "not_found_error" if refusal.status == 404 else "invalid_request_error"
    details = {"details": {"error_code": NO_THREAD}} if refusal.code == NO_THREAD else {}
    return {"type": "error", "error": {"type": kind, "message": message, **details}}


def foreign_thought(thought: Thought) -> Refused:
    fault = "Invalid" if thought.signature else "Missing"
    return Refused(f"{fault} `signature` in `thinking` block")


def write_request(question: Question, model_name: str) -> Json:
    if question.api == "messages":
        return question.body | {"model": model_name}
    body: Json = {"model": model_name, "max_tokens": _MAX_TOKENS} | translate(question, "messages")
    if question.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in question.tools
        ]
        body["tool_choice"] = _write_choice(question, body.pop("parallel_tool_calls", True))
    if question.output_schema == {}:
        raise untranslatable("JSON output without a schema", question, "messages")
    if question.output_schema:
        output_format = {"type": "json_schema", "schema": question.output_schema}
        body.setdefault("output_config", {})["format"] = output_format
    if system := system_text(question):
        body["system"] = system
    messages = [
        {"role": "assistant" if is_own else "user", "content": blocks}
        for is_own, blocks in alternating(question.messages, _write_blocks)
    ]
    return body | {"messages": messages}


def read_reply(body: Json) -> Answer:
    need(body, "content", list)
    thoughts, calls, _, rest = _sort_blocks(objects(body, "content"))
    usage = get(body, "usage", Json())
    inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return Answer(
        text=reply_text(rest),
        calls=tuple(_read_call(block, "") for block in calls),
        thoughts=tuple(map(_read_thought, thoughts)),
        is_cut_short=body.get("stop_reason") in ("max_tokens", "model_context_window_exceeded"),
        input_tokens=sum(get(usage, key, 0) for key in inputs),
        output_tokens=get(usage, "output_tokens", 0),
    )


def _read_turns(turns: list[Json]) -> Iterator[Message]:
    """As at Anthropic, neighbours of one role are one turn."""
    for name, group in itertools.groupby(turns, lambda turn: turn.get("role")):
        role = one_of(name, _ROLES, "role")
        messages = [message for turn in group for message in _read_turn(role, turn)]
        yield from [joined(messages)] if role == "assistant" else messages


def _read_turn(role: Role, turn: Json) -> Iterator[Message]:
    thoughts, calls, results, rest = _sort_blocks(parts_of(turn, "content"))
    if (results and role != "user") or ((thoughts or calls) and role != "assistant"):
        raise ValueError(f"messages: a message of the {role} has a block of another role")
    for result in results:
        text, attachments = read_content(parts_of(result, "content"))
        yield Message("tool", text, attachments, answers=need(result, "tool_use_id", str))
    if rest or not results:
        yield Message(
            role,
            *read_content(rest),
            thoughts=tuple(map(_read_thought, thoughts)),
            calls=tuple(_read_call(block, need(block, "id", str)) for block in calls),
        )


def _sort_blocks(blocks: list[Json]) -> tuple[list[Json], list[Json], list[Json], list[Json]]:
    """Thoughts, calls, results, and the rest."""
    places = dict.fromkeys(_THINKING, 0) | {"tool_use": 1, "tool_result": 2}
    groups: tuple[list[Json], list[Json], list[Json], list[Json]] = [], [], [], []
    for block in blocks:
        groups[places.get(need(block, "type", str), -1)].append(block)
    return groups


def _read_tool(tool: Json) -> Tool:
    if (kind := get(tool, "type", "custom")) != "custom":
        raise unsupported(f"tools of type `{kind}`")
    schema: Json = need(tool, "input_schema", dict)
    return Tool(need(tool, "name", str), get(tool, "description", ""), schema)


def _read_call(block: Json, call_id: str) -> Call:
    return Call(name=need(block, "name", str), arguments=need(block, "input", dict), id=call_id)


def _read_thought(block: Json) -> Thought:
    if block["type"] == "redacted_thinking":
        return Thought(signature=_REDACTED + get(block, "data", ""))
    return Thought(text=get(block, "thinking", ""), signature=get(block, "signature", ""))


def _write_blocks(message: Message) -> Iterator[Json]:
    if message.role == "tool":
        yield {"type": "tool_result", "tool_use_id": message.answers, "content": message.text}
        return
    yield from (_write_thought(thought) for thought in message.thoughts if thought.signature)
    if message.text:
        yield {"type": "text", "text": message.text}
    for call in message.calls:
        arguments = object_arguments(call, "messages")
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}


def _write_thought(thought: Thought) -> Json:
    if thought.signature.startswith(_REDACTED):
        return {"type": "redacted_thinking", "data": thought.signature.removeprefix(_REDACTED)}
    return {"type": "thinking", "thinking": thought.text, "signature": thought.signature}


def _write_choice(question: Question, in_parallel: bool) -> Json:
    choice: Json = {"type": "any" if question.tool_choice == "required" else question.tool_choice}
    if question.forced_tool:
        choice = {"type": "tool", "name": question.forced_tool}
    if not in_parallel and question.tool_choice != "none":
        choice["disable_parallel_tool_use"] = True
    return choice
