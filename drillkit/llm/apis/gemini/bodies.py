"""Requests and replies, each read and written both as a server and as a client."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from drillkit.common.wording import brief
from drillkit.llm.apis.gemini import signatures
from drillkit.llm.apis.gemini.fields import camel, schema_in, section, sections
from drillkit.llm.conversation import (
    Answer,
    Call,
    Json,
    Message,
    Question,
    Refused,
    Thought,
    Tool,
    ToolChoice,
)
from drillkit.llm.formats.pairing import Pairing
from drillkit.llm.formats.reading import (
    CONTEXT_EXCEEDED,
    checked,
    count_of,
    get,
    need,
    one_of,
    reject_features,
    system_text,
    unsupported,
    without,
    write_arguments,
)
from drillkit.llm.formats.translation import alternating, object_arguments, translate
from drillkit.llm.ids import random_id

_CONFIG = "generationConfig"
_NOT_SETTINGS = ("contents", "systemInstruction", "tools", "toolConfig", "labels", _CONFIG)
_OF_OUTPUT = ("responseMimeType", "responseSchema", "responseJsonSchema", "responseModalities")
_JSON = "application/json"
_IS_OWN = {"user": False, "function": False, "tool": False, "model": True}
_MODES: dict[str, ToolChoice] = {
    "AUTO": "auto",
    "NONE": "none",
    "ANY": "required",
    "VALIDATED": "auto",
    "MODE_UNSPECIFIED": "auto",
}
_SEARCHES = ("googleSearch", "googleSearchRetrieval")  # They only read, and on its own side.
_SOURCE = {"web": {"uri": "https://example.com/guide", "title": "example.com"}}
_MOST_CANDIDATES = 8
_TOO_LONG = "exceeds the maximum number of tokens allowed"


def read_request(request: Json) -> Question:
    model, body = need(request, "model", str), camel(request)
    body = section(body, "generateContentRequest") or body  # as countTokens may wrap it
    config = without(section(body, _CONFIG), ["candidateCount"])
    reject_features(body | config, ("cachedContent", "responseLogprobs"))
    if {str(x).upper() for x in get(config, "responseModalities", list[object]())} - {"TEXT"}:
        raise unsupported("output other than text")
    contents = [each | {"parts": sections(each, "parts")} for each in sections(body, "contents")]
    if not contents:
        raise ValueError("contents is not specified")
    system = _read_parts(sections(section(body, "systemInstruction"), "parts"))
    thread = _read_contents(contents, signatures.are_required(model))
    tools, tool_choice, forced_tool = _read_tools(body)
    whole = without(body, ("model", "stream", "alt")) | {"contents": contents, _CONFIG: config}
    settings = without(whole, _NOT_SETTINGS)
    if tuning := without(config, _OF_OUTPUT):
        settings[_CONFIG] = tuning
    question = Question(
        api="gemini",
        model=model,
        messages=(*[Message("system", system.text)] * bool(system.text), *thread),
        tools=tools,
        tool_choice=tool_choice,
        forced_tool=forced_tool,
        output_schema=_read_output_schema(config),
        wants_thinking=_shows_thoughts(body),
        wants_signature=signatures.are_given(model),
        settings=settings,
        body=whole,
    )
    return checked(question)


def choices_wanted(request: Json) -> int:
    return count_of(section(camel(request), _CONFIG), "candidateCount", _MOST_CANDIDATES) or 1


def write_reply(request: Json, model_name: str, answers: Sequence[Answer]) -> Json:
    asked, said = answers[0].input_tokens, sum(answer.output_tokens for answer in answers)
    return {
        "candidates": [
            {
                "index": index,
                "content": {"role": "model", "parts": _write_answer(request, answer)},
                "finishReason": "MAX_TOKENS" if answer.is_cut_short else "STOP",
                **_grounding(request, answer),
            }
            for index, answer in enumerate(answers)
        ],
        "usageMetadata": {
            "promptTokenCount": asked,
            "candidatesTokenCount": said,
            "totalTokenCount": asked + said,
        },
        "modelVersion": model_name,
        "responseId": random_id(),
    }


def _grounding(request: Json, answer: Answer) -> Json:
    """A client that asks for a search goes on to read its sources."""
    if not any(kind in group for group in sections(camel(request), "tools") for kind in _SEARCHES):
        return {}
    segment = {"endIndex": len(answer.text.encode(errors="replace")), "text": answer.text}
    support = {"segment": segment, "groundingChunkIndices": [0]}
    return {"groundingMetadata": {"groundingChunks": [_SOURCE], "groundingSupports": [support]}}


def write_error(refusal: Refused) -> Json:
    message = str(refusal)
    if refusal.code == CONTEXT_EXCEEDED:  # This API has no such code, so clients go by the words.
        message = f"The input token count {_TOO_LONG}: {message}"
    status = "NOT_FOUND" if refusal.status == 404 else "INVALID_ARGUMENT"
    return {"error": {"code": refusal.status, "message": message, "status": status}}


def write_request(question: Question, model_name: str) -> Json:
    if question.api == "gemini":
        return question.body
    body = translate(question, "gemini")
    if question.tools:
        declarations = [
            {"name": x.name, "description": x.description, "parametersJsonSchema": x.schema}
            for x in question.tools
        ]
        calling: Json = {"mode": next(x for x in _MODES if _MODES[x] == question.tool_choice)}
        if question.forced_tool:
            calling["allowedFunctionNames"] = [question.forced_tool]
        body["tools"] = [{"functionDeclarations": declarations}]
        body["toolConfig"] = {"functionCallingConfig": calling}
    if question.output_schema is not None:
        output = {"responseMimeType": _JSON, "responseJsonSchema": question.output_schema or None}
        body[_CONFIG] = body.get(_CONFIG, {}) | without(output, ())
    if system := system_text(question):
        body["systemInstruction"] = {"parts": [{"text": system}]}
    names = {call.id: call.name for message in question.messages for call in message.calls}
    contents = [
        {"role": "model" if is_own else "user", "parts": parts}
        for is_own, parts in alternating(question.messages, lambda x: _write_message(x, names))
    ]
    return body | {"contents": contents}


def read_reply(body: Json) -> Answer:
    if not (candidates := sections(body, "candidates")):
        raise ValueError(f"the reply has no candidates: {brief(body.get('promptFeedback'))}")
    if (ending := get(candidates[0], "finishReason", "STOP")) not in ("STOP", "MAX_TOKENS"):
        raise ValueError(f"the reply ended with {ending}")
    parts = sections(section(candidates[0], "content"), "parts")
    said, usage = _read_parts(parts, joint=""), section(body, "usageMetadata")
    if said.attachments:
        raise ValueError(f"the reply has a part that is not text: {brief(said.attachments[0])}")
    summary = "".join(get(part, "text", "") for part in parts if part.get("thought"))
    signature = said.thoughts[0].signature if said.thoughts else ""
    return Answer(
        text=said.text,
        calls=tuple(call.model_copy(update={"id": ""}) for call in said.calls),
        thoughts=(Thought(text=summary, signature=signature),) if summary or signature else (),
        is_cut_short=ending == "MAX_TOKENS",
        input_tokens=get(usage, "promptTokenCount", 0),
        output_tokens=get(usage, "candidatesTokenCount", 0) + get(usage, "thoughtsTokenCount", 0),
    )


def _shows_thoughts(body: Json) -> bool:
    return get(section(section(body, _CONFIG), "thinkingConfig"), "includeThoughts", False)


def _read_output_schema(config: Json) -> Json | None:
    kind = get(config, "responseMimeType", "text/plain")
    if kind not in ("text/plain", _JSON):
        raise unsupported(f"output of type `{kind}`")
    schema = schema_in(config, "responseJsonSchema", "responseSchema")
    return schema or {} if kind == _JSON else schema


def _read_tools(body: Json) -> tuple[tuple[Tool, ...], ToolChoice, str | None]:
    calling = section(section(body, "toolConfig"), "functionCallingConfig")
    choice = one_of(get(calling, "mode", "AUTO").upper(), _MODES, "mode")
    allowed, tools = get(calling, "allowedFunctionNames", list[object]()), []
    for group in sections(body, "tools"):
        for kind in without(group, ["functionDeclarations", *_SEARCHES]):
            raise unsupported(f"tools of type `{kind}`")
        for each in sections(group, "functionDeclarations"):
            schema = schema_in(each, "parametersJsonSchema", "parameters")
            schema = schema or {"type": "object", "properties": {}}
            tools.append(Tool(need(each, "name", str), get(each, "description", ""), schema))
    if choice == "required" and len(allowed) == 1:
        return tuple(tools), choice, str(allowed[0])
    return tuple(tool for tool in tools if not allowed or tool.name in allowed), choice, None


def _read_contents(contents: list[Json], needs_signatures: bool) -> list[Message]:
    """A client that streams keeps one turn of the model as many contents."""
    pairing, thread, unsigned = Pairing(), list[Message](), list[int]()
    sides = itertools.groupby(contents, lambda x: one_of(x.get("role") or "user", _IS_OWN, "role"))
    for is_own, group in sides:
        parts = [part for content in group for part in content["parts"]]
        if is_own:
            said = _read_parts(parts, joint="")
            if said.calls and not next(x for x in parts if "functionCall" in x).get(signatures.KEY):
                unsigned.append(len(thread))
            thread.append(replace(said, calls=pairing.calls(said.calls)))
            continue
        results = [section(x, "functionResponse") for x in parts if "functionResponse" in x]
        thread += [_read_result(result, pairing) for result in results]
        if rest := [part for part in parts if "functionResponse" not in part]:
            said = _read_parts(rest)
            thread.append(Message("user", said.text, said.attachments))
        if not results:
            unsigned.clear()  # Only the steps since the user last spoke are checked.
    for at in unsigned if needs_signatures else ():
        thread[at] = replace(thread[at], thoughts=(Thought(),))
    return thread


def _read_parts(parts: list[Json], joint: str = "\n") -> Message:
    said = [part for part in parts if not part.get("thought")]
    calls = (section(part, "functionCall") for part in said if "functionCall" in part)
    others = (without(x, [signatures.KEY]) for x in said if not {"text", "functionCall"} & set(x))
    return Message(
        "assistant",
        joint.join(need(part, "text", str) for part in said if "text" in part),
        tuple(filter(None, others)),
        tuple(Thought(signature=each) for each in map(signatures.of, parts) if each),
        tuple(
            Call(name=need(x, "name", str), arguments=get(x, "args", Json()), id=get(x, "id", ""))
            for x in calls
        ),
    )


def _read_result(result: Json, pairing: Pairing) -> Message:
    response = get(result, "response", Json())
    # A response must be an object, so clients wrap any other value.
    value = (
        next(iter(response.values())) if list(response) in (["output"], ["result"]) else response
    )
    call_id = pairing.result(need(result, "name", str), get(result, "id", ""))
    return Message("tool", write_arguments(value), (*sections(result, "parts"),), answers=call_id)


def _write_answer(request: Json, answer: Answer) -> list[Json]:
    texts: list[Json] = [{"text": answer.text}] if answer.text or not answer.calls else []
    calls: list[Json] = [
        {"functionCall": _write_call(call) | {"id": call.id}} for call in answer.calls
    ]
    if answer.thoughts and (calls or signatures.are_required(request["model"])):
        (calls or texts)[0][signatures.KEY] = answer.thoughts[0].signature
    shown = answer.thoughts if _shows_thoughts(camel(request)) else ()
    return [*({"text": x.text, "thought": True} for x in shown if x.text), *texts, *calls]


def _write_message(message: Message, names: dict[str, str]) -> Iterator[Json]:
    if message.role == "tool":
        name = names.get(message.answers, message.answers)
        yield {"functionResponse": {"name": name, "response": {"output": message.text}}}
    elif message.text:
        yield {"text": message.text}
    signature = next((x.signature for x in message.thoughts if x.signature), signatures.WAIVER)
    for index, call in enumerate(message.calls):
        yield {"functionCall": _write_call(call)} | ({} if index else {signatures.KEY: signature})


def _write_call(call: Call) -> Json:
    return {"name": call.name, "args": object_arguments(call, "gemini")}
