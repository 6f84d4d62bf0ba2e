"""Reads the body of an HTTP request or reply, which may never end."""

import io
from collections.abc import AsyncIterator

from aiohttp import StreamReader

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_BODY_BYTES, megabytes


async def read_whole(stream: StreamReader, whose: str) -> bytes:
    body = io.BytesIO()
    async for chunk in chunks_of(stream, whose):
        body.write(chunk)
    return body.getvalue()


async def chunks_of(stream: StreamReader, whose: str) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in stream.iter_any():
        if (size := size + len(chunk)) > MAX_BODY_BYTES:
            limit = megabytes(MAX_BODY_BYTES)
            raise SetupError(f"the body of {whose} is larger than {limit}, which is the limit")
        yield chunk
