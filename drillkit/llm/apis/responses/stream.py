"""A response as server-sent events."""

from collections.abc import Iterator

from drillkit.llm.conversation import Json
from drillkit.llm.declaration import Chunk
from drillkit.llm.formats.reading import without
from drillkit.llm.formats.streams import event, pieces


def write_stream(request: Json, reply: Json) -> Iterator[Chunk]:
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
        events += [each | place for each in _item_events(item)]
        events.append({"type": "output_item.done", "output_index": index, "item": item})
    events.append({"type": reply["status"], "response": reply})
    for number, each in enumerate(events):
        data = each | {"type": f"response.{each['type']}", "sequence_number": number}
        yield event(data, each["type"] in ("output_text.delta", "function_call_arguments.delta"))


def _item_events(item: Json) -> Iterator[Json]:
    if item["type"] == "function_call":
        for piece in pieces(item["arguments"]):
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
        for piece in pieces(part["text"]):
            yield {"type": f"{text_kind}.delta", "delta": piece, **place, **logprobs}
        yield {"type": f"{text_kind}.done", "text": part["text"], **place, **logprobs}
        yield {"type": f"{part_kind}.done", "part": part, **place}
