"""Reads the body of an HTTP request or reply, which may never end."""

import io

from aiohttp import StreamReader

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_BODY_BYTES, megabytes


async def read_whole(stream: StreamReader, whose: str) -> bytes:
    body = io.BytesIO()
    async for chunk in stream.iter_any():
        body.write(chunk)
        if body.tell() > MAX_BODY_BYTES:
            limit = megabytes(MAX_BODY_BYTES)
            raise SetupError(f"the body of {whose} is larger than {limit}, which is the limit")
    return body.getvalue()
