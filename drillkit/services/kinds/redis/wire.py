"""As much of RESP2 and RESP3 as it takes to tell where a message ends, and what it says."""

import asyncio
import contextlib
import shlex
from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_BODY_BYTES

Word = bytes | str | int | float


@dataclass(frozen=True)
class Error:
    text: str


class Frame(NamedTuple):
    raw: bytes
    value: Any
    """Bytes, an integer, None, an Error or a list. A map is a list of pairs."""


class Malformed(ValueError):
    pass


class _Incomplete(Exception):
    pass


def encode(*words: Word) -> bytes:
    parts = (each if isinstance(each, bytes) else str(each).encode() for each in words)
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(x), x) for x in parts)


def error(text: str) -> Frame:
    return Frame(f"-{' '.join(text.split())}\r\n".encode(), Error(text))


def _parse(buffer: bytearray, at: int) -> tuple[Any, int]:
    if (end := buffer.find(b"\r\n", at)) < 0:
        raise _Incomplete
    kind, line, at = chr(buffer[at]), bytes(buffer[at + 1 : end]), end + 2
    if kind in "+,(#":
        return line, at
    if kind == "-":
        return Error(line.decode(errors="replace")), at
    if kind == "_":
        return None, at
    number = int(line)
    if kind == ":":
        return number, at
    if number < 0:
        return None, at
    if kind in "$=!":
        if len(buffer) < at + number + 2:
            raise _Incomplete
        return bytes(buffer[at : at + number]), at + number + 2
    if kind not in "*~>%":
        raise ValueError(kind)
    items = []
    for _ in range(number * 2 if kind == "%" else number):
        item, at = _parse(buffer, at)
        items.append(item)
    return [list(each) for each in pairs(items)] if kind == "%" else items, at


def _parse_request(buffer: bytearray, at: int) -> tuple[Any, int]:
    if buffer[at] == ord("*"):
        words, at = _parse(buffer, at)
        if not all(isinstance(each, bytes) for each in words or ()):
            raise ValueError(words)
        return words, at
    if (end := buffer.find(b"\n", at)) < 0:  # as typed by hand
        raise _Incomplete
    return [x.encode("latin-1") for x in shlex.split(buffer[at:end].decode("latin-1"))], end + 1


def pairs(items: list[Any]) -> list[tuple[Any, Any]]:
    return list(zip(items[::2], items[1::2], strict=False))


async def frames(
    reader: asyncio.StreamReader, are_requests: bool = False
) -> AsyncIterator[list[Frame]]:
    """In batches, as they arrive."""
    buffer, parse = bytearray(), _parse_request if are_requests else _parse
    while data := await reader.read(1 << 20):
        buffer += data
        batch, start = [], 0
        try:
            while start < len(buffer):
                value, end = parse(buffer, start)
                batch.append(Frame(bytes(buffer[start:end]), value))
                start = end
        except _Incomplete:
            if are_requests and len(buffer) - start > MAX_BODY_BYTES:
                raise Malformed("the request is too large") from None
        except (ValueError, RecursionError):
            raise Malformed("this is not RESP") from None
        del buffer[:start]
        yield batch


class Connection:
    """To the server. Several tasks may ask at once."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._asked: deque[asyncio.Future[Frame]] = deque()
        self.intercept: Callable[[Frame], bool] = lambda _: False
        """Returns whether it has dealt with a frame that answers nothing."""
        self.listening = asyncio.create_task(self._listen(reader))

    @classmethod
    async def open(cls, address: tuple[str, int], *login: str) -> "Connection":
        connection = cls(*await asyncio.open_connection(*address))
        try:
            await connection.ask(*(("AUTH", *login) if login else ("PING",)))
        except BaseException:
            connection.close()
            raise
        return connection

    def close(self) -> None:
        self._writer.close()

    def write(self, *words: Word) -> None:
        """For a command whose replies are all intercepted."""
        self._writer.write(encode(*words))

    async def exchange(self, *words: Word) -> Frame:
        if self.listening.done():
            raise ConnectionResetError("the Redis server has hung up")
        self._asked.append(answered := asyncio.Future[Frame]())
        self.write(*words)
        return await answered

    async def ask(self, *words: Word) -> Any:
        """For a command of drillkit's own, which has no reason to fail."""
        if isinstance(value := (await self.exchange(*words)).value, Error):
            raise SetupError(f"the Redis server turned down drillkit's {words[0]!s}: {value.text}")
        return value

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        try:
            with contextlib.suppress(OSError, Malformed):
                async for batch in frames(reader):
                    for frame in batch:
                        is_a_reply = not self.intercept(frame) and self._asked
                        if is_a_reply and not (answered := self._asked.popleft()).done():
                            answered.set_result(frame)
        finally:
            for answered in self._asked:
                if not answered.done():
                    answered.set_exception(ConnectionResetError("the Redis server has hung up"))
