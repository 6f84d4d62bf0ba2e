"""Requests and replies, each read and written both as a server and as a client."""

import itertools
import json
from collections.abc import Iterator, Sequence

from drillkit.common.wording import brief
from drillkit.llm.apis import messages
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
    checked,
    get,
    need,
    objects,
    one_of,
    parse_object,
    reject_features,
    system_text,
    unsupported,
    without,
    write_arguments,
)
from drillkit.llm.formats.translation import (
    alternating,
    object_arguments,
    translate,
    untranslatable,
)

THINKING = ("thinking", "reasoning_config", "reasoningConfig")
"""Each family of models has its own key for it."""

_NOT_SETTINGS = (
    *("messages", "system", "toolConfig", "outputConfig", "requestMetadata"),
    *("performanceConfig", "serviceTier", "additionalModelResponseFieldPaths"),
)
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_CHOICES: dict[str, ToolChoice] = {"auto": "auto", "any": "required", "tool": "required"}
_KNOWN_BLOCKS = {"text", "json", "toolUse", "toolResult", "reasoningContent", "cachePoint"}
_REDACTED = "redacted:"  # Marks a signature as the data of a redacted block.


def read_request(body: Json) -> Question:
    reject_features(body, ["promptVariables"])
    whole, config = without(body, ("model", "stream")), get(body, "toolConfig", Json())
    thread = tuple(_read_turns(objects(body, "messages")))
    if not thread:
        raise ValueError("A conversation must start with a user message.")
    if not config and _uses_tools(thread):
        raise ValueError(
            "The toolConfig field must be defined when using toolUse and toolResult content blocks."
        )
    system = _read_blocks("system", objects(body, "system"))
    choice: Json = get(config, "toolChoice", Json()) or {"auto": {}}
    output, extra = (
        get(body, "outputConfig", Json()),
        get(body, "additionalModelRequestFields", Json()),
    )
    settings = without(whole, _NOT_SETTINGS) | {"outputConfig": without(output, ["textFormat"])}
    thinking = (each for key in THINKING if isinstance(each := extra.get(key), dict))
    question = Question(
        api="bedrock",
        model=need(body, "model", str),
        messages=(*[system] * bool(system.text), *thread),
        tools=tuple(_read_tool(x) for x in objects(config, "tools") if "cachePoint" not in x),
        tool_choice=one_of(next(iter(choice)), _CHOICES, "toolChoice"),
        forced_tool=need(choice["tool"], "name", str) if "tool" in choice else None,
        output_schema=_read_output_schema(get(output, "textFormat", Json())),
        wants_thinking=any(each.get("type") not in (None, "disabled") for each in thinking),
        settings={key: value for key, value in settings.items() if value},
        body=whole,
    )
    return checked(question)


def with_thoughts(body: Json, restore: Restore) -> Json:
    def restored(block: Json) -> Json | None:
        if "reasoningContent" not in block:
            return block
        thought = restore(_read_thought(block))
        return _write_thought(thought) if thought else None

    turns = (
        turn | {"content": [*filter(None, map(restored, objects(turn, "content")))]}
        for turn in body["messages"]
    )
    return body | {"messages": [turn for turn in turns if turn["content"]]}


def write_reply(request: Json, model_name: str, answers: Sequence[Answer]) -> Json:
    (answer,) = answers
    said = Message("assistant", answer.text, thoughts=answer.thoughts, calls=answer.calls)
    ending = "max_tokens" if answer.is_cut_short else "tool_use" if answer.calls else "end_turn"
    return {
        "output": {"message": {"role": "assistant", "content": list(_write_blocks(said))}},
        "stopReason": ending,
        "usage": {
            "inputTokens": answer.input_tokens,
            "outputTokens": answer.output_tokens,
            "totalTokens": answer.input_tokens + answer.output_tokens,
            "cacheReadInputTokens": 0,
            "cacheWriteInputTokens": 0,
        },
        "metrics": {"latencyMs": 1},
    }


def foreign_thought(thought: Thought) -> Refused:
    own_words = messages.MODEL_API.foreign_thought(thought)
    return Refused(f"The model returned the following errors: {own_words}")


def write_request(question: Question, model_name: str) -> Json:
    if question.api == "bedrock":
        return question.body
    body = translate(question, "bedrock")
    if question.tools and question.tool_choice != "none":
        body["toolConfig"] = _write_tools(question)
    elif _uses_tools(question.messages):
        raise untranslatable("a thread with calls, and no tool to call,", question, "bedrock")
    if question.output_schema == {}:
        raise untranslatable("JSON output without a schema", question, "bedrock")
    if question.output_schema:
        structure = {"jsonSchema": {"name": "answer", "schema": json.dumps(question.output_schema)}}
        text_format = {"type": "json_schema", "structure": structure}
        body.setdefault("outputConfig", {})["textFormat"] = text_format
    if system := system_text(question):
        body["system"] = [{"text": system}]
    turns = alternating(question.messages, _write_blocks)
    sides = {True: "assistant", False: "user"}
    return body | {"messages": [{"role": sides[x], "content": blocks} for x, blocks in turns]}


def read_reply(body: Json) -> Answer:
    message: Json = need(need(body, "output", dict), "message", dict)
    said = _read_blocks("assistant", objects(message, "content"), joint="")
    if said.attachments:
        raise ValueError(f"the reply has a block that is not text: {brief(said.attachments[0])}")
    usage = get(body, "usage", Json())
    inputs = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    return Answer(
        text=said.text,
        calls=tuple(call.model_copy(update={"id": ""}) for call in said.calls),
        thoughts=said.thoughts,
        is_cut_short=body.get("stopReason") in ("max_tokens", "model_context_window_exceeded"),
        input_tokens=sum(get(usage, key, 0) for key in inputs),
        output_tokens=get(usage, "outputTokens", 0),
    )


def _uses_tools(thread: Sequence[Message]) -> bool:
    return any(message.calls or message.role == "tool" for message in thread)


def _read_turns(turns: list[Json]) -> Iterator[Message]:
    for role, group in itertools.groupby(turns, lambda x: one_of(x.get("role"), _ROLES, "role")):
        blocks = [block for turn in group for block in objects(turn, "content")]
        results: list[Json] = [need(x, "toolResult", dict) for x in blocks if "toolResult" in x]
        for result in results:
            said = _read_blocks("tool", objects(result, "content"))
            call_id = need(result, "toolUseId", str)
            yield Message("tool", said.text, said.attachments, answers=call_id)
        if (said := _read_blocks(role, blocks)) != Message(role) or not results:
            yield said


def _read_blocks(role: Role, blocks: list[Json], joint: str = "\n") -> Message:
    texts = (
        need(block, "text", str) if "text" in block else write_arguments(block["json"])
        for block in blocks
        if "text" in block or "json" in block
    )
    return Message(
        role,
        joint.join(texts),
        tuple(block for block in blocks if _KNOWN_BLOCKS.isdisjoint(block)),
        tuple(_read_thought(block) for block in blocks if "reasoningContent" in block),
        tuple(_read_call(block["toolUse"]) for block in blocks if "toolUse" in block),
    )


def _read_call(use: object) -> Call:
    name, call_id = need(use, "name", str), need(use, "toolUseId", str)
    return Call(name=name, arguments=need(use, "input", dict), id=call_id)


def _read_thought(block: Json) -> Thought:
    reasoning: Json = need(block, "reasoningContent", dict)
    if "redactedContent" in reasoning:
        return Thought(signature=_REDACTED + need(reasoning, "redactedContent", str))
    said = get(reasoning, "reasoningText", Json())
    return Thought(text=get(said, "text", ""), signature=get(said, "signature", ""))


def _read_tool(tool: Json) -> Tool:
    if "systemTool" in tool:
        raise unsupported("tools of type `systemTool`")
    spec: Json = need(tool, "toolSpec", dict)
    schema: Json = need(need(spec, "inputSchema", dict), "json", dict)
    return Tool(need(spec, "name", str), get(spec, "description", ""), schema)


def _read_output_schema(text_format: Json) -> Json | None:
    if not text_format:
        return None
    return parse_object(need(need(text_format.get("structure"), "jsonSchema", dict), "schema", str))


def _write_blocks(message: Message) -> Iterator[Json]:
    if message.role == "tool":
        yield {"toolResult": {"toolUseId": message.answers, "content": [{"text": message.text}]}}
        return
    yield from (_write_thought(thought) for thought in message.thoughts if thought.signature)
    if message.text:
        yield {"text": message.text}
    for call in message.calls:
        arguments = object_arguments(call, "bedrock")
        yield {"toolUse": {"toolUseId": call.id, "name": call.name, "input": arguments}}


def _write_thought(thought: Thought) -> Json:
    if thought.signature.startswith(_REDACTED):
        return {"reasoningContent": {"redactedContent": thought.signature.removeprefix(_REDACTED)}}
    signed = {"signature": thought.signature} if thought.signature else {}
    return {"reasoningContent": {"reasoningText": {"text": thought.text, **signed}}}


def _write_tools(question: Question) -> Json:
    # A description may not be empty, and some models take no toolChoice at all.
    specs = (
        {"name": x.name, "description": x.description or x.name, "inputSchema": {"json": x.schema}}
        for x in question.tools
    )
    config: Json = {"tools": [{"toolSpec": spec} for spec in specs]}
    if question.tool_choice == "required":
        forced = question.forced_tool
        config["toolChoice"] = {"tool": {"name": forced}} if forced else {"any": {}}
    return config
