"""A finished reply as the server-sent events of its API."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from drillkit.llm.conversation import Json
from drillkit.llm.formats.bodies import without
from drillkit.scenario.models import Api

_PIECES = 4


class Event(NamedTuple):
    data: Json | str
    is_content: bool = False
    """It carries a piece of the text, or of a call's arguments."""

    def encode(self) -> bytes:
        if isinstance(self.data, str):
            return f"data: {self.data}\n\n".encode()
        name = f"event: {self.data['type']}\n" if "type" in self.data else ""
        return f"{name}data: {json.dumps(self.data)}\n\n".encode()


def halves(api: Api, reply: Json, options: Json) -> tuple[bytes, bytes]:
    """The stream, parted in the middle of what the model says. `options` are `stream_options`."""
    events = list(_STREAMS[api](reply, options))
    content = [at for at, event in enumerate(events) if event.is_content]
    middle = content[len(content) // 2] if content else len(events) // 2
    encoded = [event.encode() for event in events]
    return b"".join(encoded[:middle]), b"".join(encoded[middle:])


def _pieces(text: str) -> list[str]:
    size = max(1, -(-len(text) // _PIECES))
    return [text[at : at + size] for at in range(0, len(text), size)]


def _chat(reply: Json, options: Json) -> Iterator[Event]:
    head = without(reply, ("choices", "usage")) | {"object": "chat.completion.chunk"}
    for choice in reply["choices"]:
        place = {"index": choice["index"], "logprobs": None}
        for delta, is_content in _chat_deltas(choice["message"]):
            choices = [place | {"delta": delta, "finish_reason": None}]
            yield Event(head | {"choices": choices}, is_content)
        choices = [place | {"delta": {}, "finish_reason": choice["finish_reason"]}]
        yield Event(head | {"choices": choices})
    if options.get("include_usage"):
        yield Event(head | {"choices": [], "usage": reply["usage"]})
    yield Event("[DONE]")


def _chat_deltas(message: Json) -> Iterator[tuple[Json, bool]]:
    yield {"role": "assistant", "content": message["content"] and ""}, False
    for key in ("reasoning_content", "content"):
        for piece in _pieces(message.get(key) or ""):
            yield {key: piece}, key == "content"
    for index, call in enumerate(message.get("tool_calls", ())):
        opening = call | {"index": index, "function": call["function"] | {"arguments": ""}}
        yield {"tool_calls": [opening]}, False
        for piece in _pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}, True


def _responses(reply: Json, options: Json) -> Iterator[Event]:
    begun: Json = reply | {"status": "in_progress", "output": [], "usage": None}
    events: list[Json] = [{"type": kind, "response": begun} for kind in ("created", "in_progress")]
    for index, item in enumerate(reply["output"]):
        empty = {
            key: type(item[key])() for key in ("content", "summary", "arguments") & item.keys()
        }
        opening = without(item, ["encrypted_content"]) | empty
        if "status" in item:
            opening["status"] = "in_progress"
        place = {"output_index": index, "item_id": item["id"]}
        events.append({"type": "output_item.added", "output_index": index, "item": opening})
        events += [event | place for event in _item_events(item)]
        events.append({"type": "output_item.done", "output_index": index, "item": item})
    events.append({"type": reply["status"], "response": reply})
    for number, event in enumerate(events):
        data = event | {"type": f"response.{event['type']}", "sequence_number": number}
        yield Event(data, event["type"] in ("output_text.delta", "function_call_arguments.delta"))


def _item_events(item: Json) -> Iterator[Json]:
    if item["type"] == "function_call":
        for piece in _pieces(item["arguments"]):
            yield {"type": "function_call_arguments.delta", "delta": piece}
        done = {"name": item["name"], "arguments": item["arguments"]}
        yield {"type": "function_call_arguments.done", **done}
        return
    if item["type"] == "message":
        key, part_kind, text_kind = "content", "content_part", "output_text"
    else:
        key, part_kind, text_kind = "summary", "reasoning_summary_part", "reasoning_summary_text"
    for index, part in enumerate(item[key]):
        place = {f"{key}_index": index}
        logprobs: Json = {"logprobs": []} if key == "content" else {}
        yield {"type": f"{part_kind}.added", "part": part | {"text": ""}, **place}
        for piece in _pieces(part["text"]):
            yield {"type": f"{text_kind}.delta", "delta": piece, **place, **logprobs}
        yield {"type": f"{text_kind}.done", "text": part["text"], **place, **logprobs}
        yield {"type": f"{part_kind}.done", "part": part, **place}


def _messages(reply: Json, options: Json) -> Iterator[Event]:
    usage = reply["usage"]
    begun: Json = reply | {
        "content": [],
        "stop_reason": None,
        "usage": usage | {"output_tokens": 0},
    }
    yield Event({"type": "message_start", "message": begun})
    for index, block in enumerate(reply["content"]):
        empty = {
            key: type(block[key])()
            for key in ("text", "input", "thinking", "signature") & block.keys()
        }
        yield Event({"type": "content_block_start", "index": index, "content_block": block | empty})
        for delta in _block_deltas(block):
            data = {"type": "content_block_delta", "index": index, "delta": delta}
            yield Event(data, block["type"] != "thinking")
        yield Event({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    yield Event({"type": "message_delta", "delta": ending, "usage": usage})
    yield Event({"type": "message_stop"})


def _block_deltas(block: Json) -> Iterator[Json]:
    kind = block["type"]
    if kind == "tool_use":
        for piece in _pieces(json.dumps(block["input"], ensure_ascii=False)):
            yield {"type": "input_json_delta", "partial_json": piece}
    for piece in _pieces(block.get(kind, "")):
        yield {"type": f"{kind}_delta", kind: piece}
    if kind == "thinking":
        yield {"type": "signature_delta", "signature": block["signature"]}


_STREAMS: dict[Api, Callable[[Json, Json], Iterator[Event]]] = {
    "chat": _chat,
    "responses": _responses,
    "messages": _messages,
}
