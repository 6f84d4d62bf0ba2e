"""A message as server-sent events."""

import json
from collections.abc import Iterator

from drillkit.llm.conversation import Json
from drillkit.llm.declaration import Chunk
from drillkit.llm.formats.streams import event, pieces


def write_stream(request: Json, reply: Json) -> Iterator[Chunk]:
    usage = reply["usage"]
    begun: Json = reply | {
        "content": [],
        "stop_reason": None,
        "usage": usage | {"output_tokens": 0},
    }
    yield event({"type": "message_start", "message": begun})
    for index, block in enumerate(reply["content"]):
        empty = {
            key: type(block[key])()
            for key in ("text", "input", "thinking", "signature") & block.keys()
        }
        yield event({"type": "content_block_start", "index": index, "content_block": block | empty})
        for delta in _block_deltas(block):
            data = {"type": "content_block_delta", "index": index, "delta": delta}
            yield event(data, block["type"] != "thinking")
        yield event({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    yield event({"type": "message_delta", "delta": ending, "usage": usage})
    yield event({"type": "message_stop"})


def _block_deltas(block: Json) -> Iterator[Json]:
    kind = block["type"]
    if kind == "tool_use":
        for piece in pieces(json.dumps(block["input"], ensure_ascii=False)):
            yield {"type": "input_json_delta", "partial_json": piece}
    for piece in pieces(block.get(kind, "")):
        yield {"type": f"{kind}_delta", kind: piece}
    if kind == "thinking":
        yield {"type": "signature_delta", "signature": block["signature"]}
