"""Requests and replies, each read and written both as a server and as a client."""

import time
from collections.abc import Sequence

from drillkit.llm.conversation import Answer, Call, Json, Message, Question, Thought
from drillkit.llm.formats import openai
from drillkit.llm.formats.reading import (
    checked,
    count_of,
    get,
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

_UNSUPPORTED = ("functions", "function_call", "audio", "logprobs", "web_search_options")
_MOST_CHOICES = 128
_KINDS_OF_OUTPUT = (
    *("reasoning_tokens", "audio_tokens"),
    *("accepted_prediction_tokens", "rejected_prediction_tokens"),
)


def read_request(body: Json) -> Question:
    reject_features(body, _UNSUPPORTED)
    get(body, "stream_options", Json())  # Too late to refuse once the stream is written.
    tools, tool_choice, forced_tool = openai.read_tools(body, _unwrap)
    whole = without(body, ("stream", "stream_options", "n"))
    question = Question(
        api="chat",
        model=need(body, "model", str),
        messages=tuple(map(_read_message, objects(body, "messages"))),
        tools=tools,
        tool_choice=tool_choice,
        forced_tool=forced_tool,
        output_schema=openai.read_output_schema(get(body, "response_format", {}), _unwrap),
        settings=without(whole, (*openai.NOT_SETTINGS, "messages", "response_format")),
        body=whole,
    )
    return checked(question)


def choices_wanted(body: Json) -> int:
    return count_of(body, "n", _MOST_CHOICES) or 1


def write_reply(request: Json, model_name: str, answers: Sequence[Answer]) -> Json:
    asked, said = answers[0].input_tokens, sum(answer.output_tokens for answer in answers)
    return {
        "id": random_id("chatcmpl-"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model_name,
        "system_fingerprint": None,  # OpenRouter's SDK demands the key.
        "choices": [_write_choice(index, answer) for index, answer in enumerate(answers)],
        "usage": {
            "prompt_tokens": asked,
            "prompt_tokens_details": {"cached_tokens": 0, "audio_tokens": 0},
            "completion_tokens": said,
            "completion_tokens_details": dict.fromkeys(_KINDS_OF_OUTPUT, 0),
            "total_tokens": asked + said,
        },
    }


def write_request(question: Question, model_name: str) -> Json:
    if question.api == "chat":
        return question.body | {"model": model_name}
    body = translate(question, "chat") | openai.write_tools(question, _wrap)
    if question.output_schema is not None:
        body["response_format"] = openai.write_output_format(question.output_schema, _wrap)
    return body | {"model": model_name, "messages": [*map(_write_message, question.messages)]}


def read_reply(body: Json) -> Answer:
    if not need(body, "choices", list):
        raise ValueError("the reply has no choices")
    choice = objects(body, "choices")[0]
    message: Json = need(choice, "message", dict)
    reasoning, usage = get(message, "reasoning_content", ""), get(body, "usage", Json())
    return Answer(
        text=reply_text(parts_of(message, "content")) or get(message, "refusal", ""),
        calls=tuple(_read_call(call, "") for call in objects(message, "tool_calls")),
        thoughts=(Thought(text=reasoning),) if reasoning else (),
        is_cut_short=choice.get("finish_reason") == "length",
        input_tokens=get(usage, "prompt_tokens", 0),
        output_tokens=get(usage, "completion_tokens", 0),
    )


def _unwrap(outer: Json) -> Json:
    return need(outer, need(outer, "type", str), dict)


def _wrap(flat: Json) -> Json:
    return {"type": flat["type"], flat["type"]: without(flat, ["type"])}


def _read_message(message: Json) -> Message:
    reject_features(message, ["function_call"])
    text, attachments = read_content(parts_of(message, "content"))
    if message.get("role") == "function":
        raise unsupported("messages with the role `function`")
    if message.get("role") == "tool":
        return Message("tool", text, attachments, answers=need(message, "tool_call_id", str))
    role = one_of(message.get("role"), openai.ROLES, "role")
    calls = (_read_call(call, need(call, "id", str)) for call in objects(message, "tool_calls"))
    return Message(role, text, attachments, calls=tuple(calls))


def _read_call(call: Json, call_id: str) -> Call:
    function: Json = need(call, "function", dict)
    arguments = read_arguments(get(function, "arguments", ""))
    return Call(name=need(function, "name", str), arguments=arguments, id=call_id)


def _write_message(message: Message) -> Json:
    written: Json = {"role": message.role, "content": message.text}
    if message.role == "tool":
        written["tool_call_id"] = message.answers
    if message.calls:
        written |= {"content": message.text or None, "tool_calls": [*map(_call, message.calls)]}
    return written


def _call(call: Call) -> Json:
    function = {"name": call.name, "arguments": write_arguments(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def _write_choice(index: int, answer: Answer) -> Json:
    message = _write_message(Message("assistant", answer.text, calls=answer.calls))
    if reasoning := "".join(thought.text for thought in answer.thoughts):
        message["reasoning_content"] = reasoning
    ending = "length" if answer.is_cut_short else "tool_calls" if answer.calls else "stop"
    return {"index": index, "message": message, "logprobs": None, "finish_reason": ending}
