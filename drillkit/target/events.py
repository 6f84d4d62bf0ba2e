"""The events of a streamed reply, each as soon as it has come."""

import re
from collections.abc import AsyncIterable, AsyncIterator

from pydantic import JsonValue

from drillkit.services.content import content_of

_SERVER_SENT = "text/event-stream"
_OF_LINES = re.compile(r"application/(x-)?(nd-?json|jsonl|json-?lines|stream\+json)")


def is_a_stream(content_type: str) -> bool:
    return content_type == _SERVER_SENT or bool(_OF_LINES.fullmatch(content_type))


async def events_in(chunks: AsyncIterable[bytes], content_type: str) -> AsyncIterator[JsonValue]:
    """A line of NDJSON is its value, and a server-sent event is `{event: NAME, data: VALUE}`."""
    name, data = b"", list[bytes]()
    async for line in _lines(chunks):
        field, _, value = line.partition(b":")
        if content_type != _SERVER_SENT or line.startswith(b"{"):  # Some mislabel their NDJSON.
            if line.strip():
                yield content_of(line)
        elif field == b"event":
            name = value.strip()
        elif field == b"data":
            data.append(value.removeprefix(b" "))
        elif not line and (name or data):
            event = name.decode(errors="replace") or "message"
            yield {"event": event, "data": content_of(b"\n".join(data))}
            name, data = b"", []


async def _lines(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """They end with an empty one, since a server may leave its last event open."""
    begun: list[bytes] = []
    async for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*begun, end]).removesuffix(b"\r")
            begun = []
        begun.append(rest)
    yield b"".join(begun)
    yield b""
