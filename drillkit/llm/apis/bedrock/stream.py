"""A reply in AWS's event-stream framing, for which its SDK has only a reader."""

import json
import struct
import zlib
from collections.abc import Iterator

from drillkit.llm.conversation import Json
from drillkit.llm.declaration import Chunk
from drillkit.llm.formats.reading import without, write_arguments
from drillkit.llm.formats.streams import pieces

_STRING = 7  # the type of a header's value
_FRAME_BYTES = 16  # two lengths and two checksums


def write_stream(request: Json, reply: Json) -> Iterator[Chunk]:
    yield _event("messageStart", {"role": "assistant"})
    for index, block in enumerate(reply["output"]["message"]["content"]):
        place = {"contentBlockIndex": index}
        if use := block.get("toolUse"):
            start = {"toolUse": without(use, ["input"])}
            yield _event("contentBlockStart", {**place, "start": start})
        for delta in _deltas(block):
            is_content = "reasoningContent" not in delta
            yield _event("contentBlockDelta", {**place, "delta": delta}, is_content)
        yield _event("contentBlockStop", place)
    yield _event("messageStop", {"stopReason": reply["stopReason"]})
    yield _event("metadata", {"usage": reply["usage"], "metrics": reply["metrics"]})


def _deltas(block: Json) -> list[Json]:
    if use := block.get("toolUse"):
        return [{"toolUse": {"input": x}} for x in pieces(write_arguments(use["input"]))]
    if "text" in block:
        return [{"text": piece} for piece in pieces(block["text"])]
    thought = block["reasoningContent"]["reasoningText"]
    deltas = [*({"text": x} for x in pieces(thought["text"])), {"signature": thought["signature"]}]
    return [{"reasoningContent": delta} for delta in deltas]


def _event(kind: str, data: Json, is_content: bool = False) -> Chunk:
    named = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", _STRING, len(x)) + x.encode()
        for name, x in named.items()
    )
    payload = json.dumps(data).encode()
    lengths = struct.pack(">II", _FRAME_BYTES + len(headers) + len(payload), len(headers))
    return Chunk(_with_checksum(_with_checksum(lengths) + headers + payload), is_content)


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))
