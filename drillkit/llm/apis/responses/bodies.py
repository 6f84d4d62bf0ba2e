"""Requests and replies, each read and written both as a server and as a client."""

import itertools
import time
from collections.abc import Iterator, Sequence

from drillkit.llm.conversation import (
    Answer,
    Call,
    Json,
    Message,
    Question,
    Refused,
    Restore,
    Thought,
)
from drillkit.llm.formats import openai
from drillkit.llm.formats.reading import (
    checked,
    get,
    joined,
    need,
    objects,
    one_of,
    parts_of,
    read_arguments,
    read_content,
    reject_features,
    reply_text,
    unsupported,
    without,
    write_arguments,
)
from drillkit.llm.formats.translation import translate
from drillkit.llm.ids import random_id

_UNSUPPORTED = ("background", "conversation", "prompt", "top_logprobs")
_NOT_SETTINGS = (*openai.NOT_SETTINGS, "input", "instructions", "include", "text")
_ECHOED = ("instructions", "previous_response_id", "reasoning", "temperature", "text", "top_p")
_ENCRYPTED = "reasoning.encrypted_content"
_REASONING_ID = "rs_"


def input_items(body: Json) -> list[Json]:
    if isinstance(body.get("input"), str):
        return [{"role": "user", "content": body["input"]}]
    return objects(body, "input")


def read_request(body: Json) -> Question:
    """References to earlier responses are resolved before a body comes here."""
    reject_features(body, _UNSUPPORTED)
    tools, tool_choice, forced_tool = openai.read_tools(body, dict)
    text, reasoning = get(body, "text", Json()), get(body, "reasoning", Json())
    wants_thinking = bool(reasoning) and reasoning.get("effort") != "none"
    instructions, items = get(body, "instructions", ""), input_items(body)
    # An upstream has stored nothing under the gateway's ids, so it gets the whole thread.
    whole = without(body, ("stream", "stream_options", "previous_response_id")) | {
        "input": [item if _is_reasoning(item) else without(item, ["id"]) for item in items],
        "store": False,
    }
    if _ENCRYPTED not in (include := get(body, "include", list[str]())) and wants_thinking:
        whole["include"] = [*include, _ENCRYPTED]
    style = without(text, ["format"])
    question = Question(
        api="responses",
        model=need(body, "model", str),
        messages=(*[Message("system", instructions)] * bool(instructions), *_read_items(items)),
        tools=tools,
        tool_choice=tool_choice,
        forced_tool=forced_tool,
        output_schema=openai.read_output_schema(get(text, "format", {}), dict),
        wants_thinking=wants_thinking,
        settings=without(whole, _NOT_SETTINGS) | ({"text": style} if style else {}),
        body=whole,
    )
    return checked(question)


def with_thoughts(body: Json, restore: Restore) -> Json:
    items = []
    for item in body["input"]:
        if not _is_reasoning(item) or (own := restore(sent := _read_sent_thought(item))) == sent:
            items.append(item)
        elif own and own.signature:
            items.append(_write_thought(own))
    return body | {"input": items}


def write_reply(request: Json, model_name: str, answers: Sequence[Answer]) -> Json:
    (answer,) = answers
    status = "incomplete" if answer.is_cut_short else "completed"
    encrypts = request.get("store") is False or _ENCRYPTED in (request.get("include") or ())
    output = [
        without(_write_thought(thought), [] if encrypts else ["encrypted_content"])
        | {"id": _REASONING_ID + thought.signature}
        for thought in answer.thoughts
    ]
    if answer.text or not answer.calls:
        part = {"type": "output_text", "text": answer.text, "annotations": []}
        message = {"type": "message", "role": "assistant", "content": [part]}
        output.append(message | {"id": random_id("msg_"), "status": status})
    output += [
        _write_call(each) | {"id": random_id("fc_"), "status": status} for each in answer.calls
    ]
    return {key: request.get(key) for key in _ECHOED} | {
        "id": random_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "model": model_name,
        "status": status,
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if answer.is_cut_short else None,
        "output": output,
        "tools": request.get("tools") or [],
        "tool_choice": request.get("tool_choice") or "auto",
        "parallel_tool_calls": request.get("parallel_tool_calls") is not False,
        "usage": {
            "input_tokens": answer.input_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": answer.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": answer.input_tokens + answer.output_tokens,
        },
    }


def foreign_thought(thought: Thought) -> Refused:
    return Refused(f"Item with id '{_REASONING_ID}{thought.signature}' not found.", status=404)


def write_request(question: Question, model_name: str) -> Json:
    if question.api == "responses":
        return question.body | {"model": model_name}
    body = translate(question, "responses") | openai.write_tools(question, dict)
    if question.output_schema is not None:
        output_format = openai.write_output_format(question.output_schema, dict)
        body.setdefault("text", {})["format"] = output_format
    if question.wants_thinking:
        body["include"] = [_ENCRYPTED]
    items = [item for message in question.messages for item in _write_items(message)]
    return body | {"model": model_name, "input": items, "store": False}


def read_reply(body: Json) -> Answer:
    need(body, "output", list)
    if (status := get(body, "status", "completed")) not in ("completed", "incomplete"):
        raise ValueError(f"the response's status is {status}")
    parts, calls, thoughts = [], [], []
    for item in objects(body, "output"):
        if _is_reasoning(item):
            thoughts.append(_read_thought(item))
        elif item.get("type") == "function_call":
            calls.append(_read_call(item, ""))
        else:
            parts += objects(item, "content") if item.get("type") == "message" else [item]
    usage = get(body, "usage", Json())
    return Answer(
        text=reply_text(parts),
        calls=tuple(calls),
        thoughts=tuple(thoughts),
        is_cut_short=status == "incomplete",
        input_tokens=get(usage, "input_tokens", 0),
        output_tokens=get(usage, "output_tokens", 0),
    )


def _is_reasoning(item: Json) -> bool:
    return item.get("type") == "reasoning"


def _read_items(items: list[Json]) -> Iterator[Message]:
    """One turn of the model is several items."""
    for role, group in itertools.groupby(map(_read_item, items), lambda each: each.role):
        messages = list(group)
        yield from [joined(messages)] if role == "assistant" else messages


def _read_item(item: Json) -> Message:
    match get(item, "type", "message"):
        case "message":
            role = one_of(item.get("role"), openai.ROLES, "role")
            return Message(role, *read_content(parts_of(item, "content")))
        case "reasoning":
            return Message("assistant", thoughts=(_read_sent_thought(item),))
        case "function_call":
            return Message("assistant", calls=(_read_call(item, need(item, "call_id", str)),))
        case "function_call_output":
            text, attachments = read_content(parts_of(item, "output"))
            return Message("tool", text, attachments, answers=need(item, "call_id", str))
        case kind:
            raise unsupported(f"input items of type `{kind}`")


def _read_call(item: Json, call_id: str) -> Call:
    arguments = read_arguments(get(item, "arguments", ""))
    return Call(name=need(item, "name", str), arguments=arguments, id=call_id)


def _read_thought(item: Json) -> Thought:
    text = "\n\n".join(need(part, "text", str) for part in objects(item, "summary"))
    return Thought(text=text, signature=get(item, "encrypted_content", ""))


def _read_sent_thought(item: Json) -> Thought:
    """Where an item has no encrypted content, its id stands for it."""
    thought = _read_thought(item)
    signature = thought.signature or get(item, "id", "").removeprefix(_REASONING_ID)
    return Thought(text=thought.text, signature=signature)


def _write_items(message: Message) -> Iterator[Json]:
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.answers, "output": message.text}
        return
    yield from (_write_thought(thought) for thought in message.thoughts if thought.signature)
    if message.text or not message.calls:
        yield {"type": "message", "role": message.role, "content": message.text}
    yield from map(_write_call, message.calls)


def _write_thought(thought: Thought) -> Json:
    summary = [{"type": "summary_text", "text": thought.text}] if thought.text else []
    return {"type": "reasoning", "summary": summary, "encrypted_content": thought.signature}


def _write_call(call: Call) -> Json:
    arguments = write_arguments(call.arguments)
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}
