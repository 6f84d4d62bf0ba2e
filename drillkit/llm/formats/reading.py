"""Reads bodies. Nothing in one is trusted to have the right type."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeVar

from pydantic import JsonValue

from drillkit.common.wording import brief
from drillkit.llm.conversation import Json, Message, Question, Unanswered
from drillkit.services.content import parse_json

T = TypeVar("T")

CONTEXT_EXCEEDED = "context_length_exceeded"
MOST_DIMENSIONS = 16_384

_TYPE_NAMES = {
    str: "a string",
    int: "an integer",
    bool: "a boolean",
    list: "an array",
    dict: "an object",
}
_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}


def parse_object(text: str) -> Json:
    value = parse_json(text)
    json.dumps(value, ensure_ascii=False).encode()  # No history could hold half a surrogate pair.
    if not isinstance(value, dict):
        raise ValueError("expected a JSON object")
    return value


def need(holder: object, key: str, kind: type[T]) -> T:
    value = holder.get(key) if isinstance(holder, dict) else None
    if value is None:
        raise ValueError(f"Missing required parameter: '{key}'.")
    if not isinstance(value, kind):
        raise ValueError(f"Invalid type for '{key}': expected {_TYPE_NAMES[kind]}.")
    return value


def get(holder: Json, key: str, default: T) -> T:
    """An optional value, of the type of its default."""
    return default if holder.get(key) is None else need(holder, key, type(default))


def objects(holder: Json, key: str) -> list[Json]:
    found: list[Any] = get(holder, key, [])
    if not all(isinstance(each, dict) for each in found):
        raise ValueError(f"Invalid type for '{key}': expected an array of objects.")
    return found


def one_of(value: object, meanings: dict[str, T], key: str) -> T:
    if not isinstance(value, str) or value not in meanings:
        raise ValueError(f"Invalid value for '{key}': expected one of {', '.join(meanings)}.")
    return meanings[value]


def without(holder: Json, keys: Collection[str]) -> Json:
    return {key: value for key, value in holder.items() if key not in keys and value is not None}


def parts_of(holder: Json, key: str) -> list[Json]:
    """Content is either text or a list of parts."""
    if isinstance(holder.get(key), str):
        return [{"type": "text", "text": holder[key]}]
    return objects(holder, key)


def read_content(parts: Iterable[Json], joint: str = "\n") -> tuple[str, tuple[JsonValue, ...]]:
    """The text, and the attachments."""
    texts, attachments = [], []
    for part in parts:
        if key := _TEXT_KEYS.get(need(part, "type", str)):
            texts.append(need(part, key, str))
        else:
            attachments.append(part)
    return joint.join(texts), tuple(attachments)


def reply_text(parts: Iterable[Json]) -> str:
    text, others = read_content(parts, joint="")
    if others:
        raise ValueError(
            f"the reply has a part that the gateway cannot pass on: {brief(others[0])}"
        )
    return text


def read_arguments(text: str) -> JsonValue:
    try:
        return parse_object(text or "{}")
    except ValueError:
        return text


def write_arguments(arguments: JsonValue) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def unsupported(feature: str) -> Unanswered:
    return Unanswered(f"the gateway does not support {feature}")


def reject_features(body: Json, keys: Iterable[str]) -> None:
    for key in keys:
        if body.get(key):
            raise unsupported(f"the parameter `{key}`")


def joined(messages: Sequence[Message]) -> Message:
    """The pieces of one turn of the model, as one message."""
    return Message(
        "assistant",
        "\n".join(each.text for each in messages if each.text),
        tuple(part for each in messages for part in each.attachments),
        tuple(thought for each in messages for thought in each.thoughts),
        tuple(call for each in messages for call in each.calls),
    )


def system_text(question: Question) -> str:
    return "\n".join(each.text for each in question.messages if each.role == "system")


def count_of(holder: Json, key: str, most: int) -> int | None:
    count = None if holder.get(key) is None else need(holder, key, int)
    if count is not None and not 1 <= count <= most:
        raise ValueError(f"Invalid value for '{key}': expected 1 to {most}.")
    return count


def checked(question: Question) -> Question:
    if not question.messages:
        raise ValueError("messages: at least one message is required")
    names = [tool.name for tool in question.tools]
    if question.forced_tool is not None and question.forced_tool not in names:
        raise ValueError(f"Tool choice '{question.forced_tool}' not found in 'tools'.")
    if question.tool_choice == "required" and not names:
        raise ValueError("'tool_choice' is only allowed when 'tools' are specified.")
    return question
