"""Requests, replies and streams. A request to generate is read as the chat that it amounts to."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from drillkit.llm.conversation import Answer, Call, Json, Message, Question, Thought, Tool
from drillkit.llm.declaration import Chunk
from drillkit.llm.formats import openai
from drillkit.llm.formats.pairing import Pairing
from drillkit.llm.formats.reading import (
    checked,
    get,
    need,
    objects,
    one_of,
    parse_object,
    reject_features,
    unsupported,
    without,
)
from drillkit.llm.formats.streams import pieces
from drillkit.llm.formats.translation import object_arguments, translate, untranslatable

_OF_GENERATING = ("prompt", "system", "images", "context", "raw")
_NOT_SETTINGS = ("model", "messages", "tools", "format", "keep_alive")
_DURATIONS = ("total_duration", "load_duration", "prompt_eval_duration", "eval_duration")
_NANOSECONDS = 1_000_000  # Not zero, since clients divide by it.


def read_request(request: Json) -> Question:
    reject_features(request, ("logprobs", "raw", "suffix", "template"))
    whole = without(request, ("verb", "stream", *_OF_GENERATING))
    if request["verb"] == "generate":
        whole["messages"] = _as_chat(request)
    if not objects(whole, "messages"):
        raise unsupported("a request that only loads or unloads a model")
    pairing, output = Pairing(), whole.get("format") or None
    question = Question(
        api="ollama",
        model=need(whole, "model", str),
        messages=tuple(_read_message(each, pairing) for each in whole["messages"]),
        tools=tuple(_read_tool(need(x, "function", dict)) for x in objects(whole, "tools")),
        output_schema={} if output == "json" else output and need(whole, "format", dict),
        wants_thinking=bool(whole.get("think")),
        settings={key: x for key, x in without(whole, _NOT_SETTINGS).items() if x != {}},
        body=whole,
    )
    return checked(question)


def write_reply(request: Json, model_name: str, answers: Sequence[Answer]) -> Json:
    (answer,) = answers
    message = _write_message(Message("assistant", answer.text, calls=answer.calls))
    thinking = "".join(thought.text for thought in answer.thoughts)
    thought = {"thinking": thinking} if thinking else {}
    said: Json = {"message": message | thought}
    if request["verb"] == "generate":
        # A client hands the context back to go on. Its tokens are the bytes of the thread.
        context = json.dumps({"messages": [*_as_chat(request), message]}).encode()
        said = {"response": answer.text, "context": list(context), **thought}
    return {
        "model": model_name,
        "created_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        **said,
        "done": True,
        "done_reason": "length" if answer.is_cut_short else "stop",
        "prompt_eval_count": answer.input_tokens,
        "eval_count": answer.output_tokens,
        **dict.fromkeys(_DURATIONS, _NANOSECONDS),
    }


def write_stream(request: Json, reply: Json) -> Iterator[Chunk]:
    is_chat = "message" in reply
    said, text_key = (reply["message"], "content") if is_chat else (reply, "response")

    def line(head: Json, delta: Json, is_content: bool) -> Chunk:
        delta = {text_key: ""} | delta
        data = head | ({"message": {"role": "assistant"} | delta} if is_chat else delta)
        return Chunk(json.dumps(data).encode() + b"\n", is_content)

    unfinished = {"model": reply["model"], "created_at": reply["created_at"], "done": False}
    for key in ("thinking", text_key):
        for piece in pieces(said.get(key, "")):
            yield line(unfinished, {key: piece}, key == text_key)
    for call in said.get("tool_calls", ()):
        yield line(unfinished, {"tool_calls": [call]}, True)
    yield line(without(reply, ["thinking"]), {}, False)


def write_request(question: Question, model_name: str) -> Json:
    own = {"model": model_name, "stream": False}
    if question.api == "ollama":
        return question.body | own
    if question.tool_choice == "required":
        raise untranslatable("the demand for a tool call", question, "ollama")
    body = translate(question, "ollama") | own
    if question.tools and question.tool_choice == "auto":
        specs = (
            {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in question.tools
        )
        body["tools"] = [{"type": "function", "function": spec} for spec in specs]
    if question.output_schema is not None:
        body["format"] = question.output_schema or "json"
    names = {x.id: {"tool_name": x.name} for message in question.messages for x in message.calls}
    messages = [_write_message(each) | names.get(each.answers, {}) for each in question.messages]
    return body | {"messages": messages}


def read_reply(body: Json) -> Answer:
    message: Json = need(body, "message", dict)
    thinking = get(message, "thinking", "")
    return Answer(
        text=get(message, "content", ""),
        calls=tuple(_read_call(call, "") for call in objects(message, "tool_calls")),
        thoughts=(Thought(text=thinking),) if thinking else (),
        is_cut_short=body.get("done_reason") == "length",
        input_tokens=get(body, "prompt_eval_count", 0),
        output_tokens=get(body, "eval_count", 0),
    )


def _as_chat(request: Json) -> list[Json]:
    if not (prompt := get(request, "prompt", "")):
        return []
    try:
        context = bytes(get(request, "context", list[int]()))
        earlier = objects(parse_object(context.decode() or "{}"), "messages")
    except (TypeError, ValueError):
        raise unsupported("a `context` that it did not give out") from None
    if system := get(request, "system", ""):
        spoken = (each for each in earlier if each.get("role") != "system")
        earlier = [{"role": "system", "content": system}, *spoken]
    asked = {"role": "user", "content": prompt, "images": request.get("images") or None}
    return [*earlier, without(asked, ())]


def _read_message(message: Json, pairing: Pairing) -> Message:
    text, images = get(message, "content", ""), tuple(get(message, "images", list[str]()))
    if message.get("role") == "tool":
        call_id = pairing.result(get(message, "tool_name", ""), get(message, "tool_call_id", ""))
        return Message("tool", text, images, answers=call_id)
    calls = (_read_call(call, get(call, "id", "")) for call in objects(message, "tool_calls"))
    role = one_of(message.get("role"), openai.ROLES, "role")
    return Message(role, text, images, calls=pairing.calls(calls))


def _read_call(call: Json, call_id: str) -> Call:
    function: Json = need(call, "function", dict)
    arguments = get(function, "arguments", Json())
    return Call(name=need(function, "name", str), arguments=arguments, id=call_id)


def _read_tool(spec: Json) -> Tool:
    schema = get(spec, "parameters", Json())
    given = get(schema, "properties", Json())
    properties = {name: _read_property(get(given, name, Json())) for name in given}
    schema = {"type": "object"} | without(schema, ()) | {"properties": properties}
    return Tool(need(spec, "name", str), get(spec, "description", ""), schema)


def _read_property(given: Json) -> Json:
    """The SDK writes a function's union of types as `integer, string`."""
    kinds = given.get("type")
    is_union = isinstance(kinds, str) and "," in kinds
    return without(given, ()) | ({"type": sorted(str(kinds).split(", "))} if is_union else {})


def _write_message(message: Message) -> Json:
    calls = [
        {"id": x.id, "function": {"name": x.name, "arguments": object_arguments(x, "ollama")}}
        for x in message.calls
    ]
    written: Json = {"role": message.role, "content": message.text}
    return written | ({"tool_calls": calls} if calls else {})
