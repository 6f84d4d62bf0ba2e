"""Carries a connection on to a real server."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from drillkit.services.ledger import NoAnswer

_CLOSING_SECONDS = 2


async def chunks(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while data := await reader.read(1 << 16):
        yield data


async def relay(
    requests: AsyncIterator[bytes],
    server: tuple[asyncio.StreamReader, asyncio.StreamWriter],
    replies: AsyncIterator[bytes],
    client: asyncio.StreamWriter,
) -> None:
    """Returns once the server has closed its side, and so has let go of the client's locks."""

    async def answer() -> None:
        try:
            await _pour(replies, client)
            client.close()
        except NoAnswer:
            pass  # The client waits for its kill.
        except Exception:
            client.transport.abort()  # This ends its requests, and the error is raised below.
            raise
        with contextlib.suppress(OSError):
            while await server[0].read(1 << 16):
                pass

    with contextlib.closing(server[1]):
        answering = asyncio.create_task(answer())
        try:
            await _pour(requests, server[1])
            with contextlib.suppress(OSError):
                server[1].write_eof() if server[1].can_write_eof() else server[1].close()
            await asyncio.wait([answering], timeout=_CLOSING_SECONDS)
            if answering.done():
                answering.result()
        finally:
            answering.cancel()


async def _pour(source: AsyncIterator[bytes], sink: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        async for data in source:
            sink.write(data)
            await sink.drain()
