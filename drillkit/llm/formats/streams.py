"""A finished reply as a stream."""

import json
from collections.abc import Iterable

from drillkit.llm.conversation import Json
from drillkit.llm.declaration import Chunk

_PIECES = 4


def pieces(text: str) -> list[str]:
    size = max(1, -(-len(text) // _PIECES))
    return [text[at : at + size] for at in range(0, len(text), size)]


def event(data: Json | str, is_content: bool = False) -> Chunk:
    """A server-sent event, named by its `type` if it has one."""
    if isinstance(data, str):
        return Chunk(f"data: {data}\n\n".encode(), is_content)
    name = f"event: {data['type']}\n" if "type" in data else ""
    return Chunk(f"{name}data: {json.dumps(data)}\n\n".encode(), is_content)


def halves(stream: Iterable[Chunk]) -> tuple[bytes, bytes]:
    """The stream, parted in the middle of what the model says."""
    chunks = list(stream)
    content = [at for at, chunk in enumerate(chunks) if chunk.is_content]
    middle = content[len(content) // 2] if content else len(chunks) // 2
    encoded = [chunk.data for chunk in chunks]
    return b"".join(encoded[:middle]), b"".join(encoded[middle:])
