"""Reads the body of an HTTP request or reply, which may never end."""

import functools
import io
import zlib
from collections.abc import AsyncIterator
from typing import Any

from aiohttp import StreamReader, web
from aiohttp import compression_utils as codecs

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_BODY_BYTES, megabytes


async def read_whole(stream: StreamReader, whose: str) -> bytes:
    body = io.BytesIO()
    while chunk := await stream.readany():
        _check(body.tell() + len(chunk), whose)
        body.write(chunk)
    return body.getvalue()


async def chunks_of(stream: StreamReader, whose: str) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in stream.iter_any():
        _check(size := size + len(chunk), whose)
        yield chunk


def unpacked(data: bytes, encoding: str, whose: str) -> bytes:
    if not data or encoding not in ("gzip", "deflate", "br", "zstd"):
        return data
    has_no_header = encoding == "deflate" and data[0] & 0xF != zlib.DEFLATED
    others: dict[str, Any] = {"br": codecs.BrotliDecompressor, "zstd": codecs.ZSTDDecompressor}
    try:
        own = functools.partial(codecs.ZLibDecompressor, encoding, has_no_header)
        body: bytes = others.get(encoding, own)().decompress_sync(data, MAX_BODY_BYTES + 1)
    except Exception as error:  # Each codec has its own, and another if it is not installed.
        raise web.RequestPayloadError(str(error)) from None
    _check(len(body), whose)
    return body


def _check(size: int, whose: str) -> None:
    if size > MAX_BODY_BYTES:
        limit = megabytes(MAX_BODY_BYTES)
        raise SetupError(f"the body of {whose} is larger than {limit}, which is the limit")
