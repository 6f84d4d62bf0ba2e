"""A reply as server-sent events, or as one array if the query lacks `alt=sse`."""

import json
from collections.abc import Iterator

from drillkit.llm.conversation import Json
from drillkit.llm.declaration import EVENT_STREAM, Chunk
from drillkit.llm.formats.reading import without
from drillkit.llm.formats.streams import event, pieces

_AT_THE_END = ["finishReason", "groundingMetadata"]


def content_type(request: Json) -> str:
    return EVENT_STREAM if request.get("alt") == "sse" else "application/json"


def write_stream(request: Json, reply: Json) -> list[Chunk]:
    replies = list(_partial_replies(reply))
    replies[-1][0]["usageMetadata"] = reply["usageMetadata"]
    if content_type(request) == EVENT_STREAM:
        return [event(*each) for each in replies]
    items = [
        Chunk((b"," if at else b"[") + json.dumps(each).encode(), is_content)
        for at, (each, is_content) in enumerate(replies)
    ]
    return [*items, Chunk(b"]")]


def _partial_replies(reply: Json) -> Iterator[tuple[Json, bool]]:
    head = without(reply, ["usageMetadata"])
    for candidate in reply["candidates"]:
        parts = [piece for part in candidate["content"]["parts"] for piece in _pieces_of(part)]
        for count, part in enumerate(parts, 1):
            partial = without(candidate, [] if count == len(parts) else _AT_THE_END)
            partial["content"] = {"role": "model", "parts": [part]}
            yield head | {"candidates": [partial]}, not part.get("thought")


def _pieces_of(part: Json) -> list[Json]:
    """A call comes whole, and a text's signature with its last piece."""
    if not (texts := pieces(part.get("text", ""))):
        return [part]
    unsigned = without(part, ["thoughtSignature"])
    return [*(unsigned | {"text": text} for text in texts[:-1]), part | {"text": texts[-1]}]
