"""As much of Postgres's protocol as it takes to log in, and to see a commit go by."""

import asyncio
import hashlib
import re
import ssl
import struct
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from typing import NamedTuple

from scramp import ScramClient  # type: ignore[import-untyped]

from drillkit.common.errors import SetupError
from drillkit.probe.stores.sql import OF_THE_SCHEMA

_CANCEL, _ASKS_FOR_TLS, _ASKS_FOR_GSS = 80877102, 80877103, 80877104
_OK, _CLEARTEXT, _MD5, _SASL, _SASL_CONTINUE, _SASL_FINAL = 0, 3, 5, 10, 11, 12
_HEAD = struct.Struct("!cI")
_LONGEST_STARTUP = 10_000
# A hosted server's proxy takes these out of a login. Postgres itself would refuse them.
_OF_A_PROXY = re.compile(rb"(?<!\S)(?<!-c )(?:endpoint|project|reference)=\S*")
_ONLY_FOR_LIBPQ = (b"channel_binding",)

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Login(NamedTuple):
    host: str
    port: int
    user: str
    password: str
    tls: str | None
    """libpq's sslmode, where the server takes TLS."""
    roots: str | None


class Message(NamedTuple):
    kind: bytes
    body: bytes

    def __bytes__(self) -> bytes:
        return _HEAD.pack(self.kind, len(self.body) + 4) + self.body


async def messages(reader: asyncio.StreamReader) -> AsyncIterator[list[Message]]:
    """In batches, as they arrive."""
    buffer = bytearray()
    while data := await reader.read(1 << 16):
        buffer += data
        batch, start = [], 0
        while len(buffer) >= start + _HEAD.size:
            kind, length = _HEAD.unpack_from(buffer, start)
            if len(buffer) < (end := start + 1 + max(length, 4)):
                break
            batch.append(Message(kind, bytes(buffer[start + _HEAD.size : end])))
            start = end
        del buffer[:start]
        yield batch


async def let_in(
    client: Streams, login: Login, database: str, tls: ssl.SSLContext
) -> Streams | None:
    """Takes any login, and makes drillkit's own to `database`. None for a request to cancel."""
    reader, writer = client
    while True:
        length, code = struct.unpack("!II", await reader.readexactly(8))
        if not 8 <= length <= _LONGEST_STARTUP:
            raise ConnectionResetError
        body = await reader.readexactly(length - 8)
        if code == _ASKS_FOR_TLS:
            writer.write(b"S")
            try:
                await writer.start_tls(tls)
            except OSError:  # The client does not trust the drill's authority.
                raise EOFError from None
        elif code == _ASKS_FOR_GSS:
            writer.write(b"N")
        else:
            break
    server = await _connect(login)
    if code != _CANCEL:
        words = body.split(b"\0")
        own = {b"user": login.user.encode(), b"database": database.encode()}
        body = _parameters(dict(zip(words[:-2:2], words[1:-2:2], strict=False)) | own)
    server[1].write(struct.pack("!II", len(body) + 8, code) + body)
    if code == _CANCEL:
        server[1].close()
        return None
    try:
        writer.write(await _authenticate(server, login))
    except (OSError, EOFError) as error:
        server[1].close()
        raise SetupError(f"the Postgres server broke off drillkit's login: {error}") from None
    return server


def _parameters(given: Mapping[bytes, bytes]) -> bytes:
    kept = {name: value for name, value in given.items() if name not in _ONLY_FOR_LIBPQ}
    kept[b"options"] = _OF_A_PROXY.sub(b"", kept.get(b"options", b""))
    if not kept[b"options"].strip():
        del kept[b"options"]  # A pooler may take none.
    return b"".join(name + b"\0" + value + b"\0" for name, value in kept.items()) + b"\0"


async def _connect(login: Login) -> Streams:
    try:
        if login.host.startswith("/"):
            return await asyncio.open_unix_connection(f"{login.host}/.s.PGSQL.{login.port}")
        reader, writer = await asyncio.open_connection(login.host, login.port)
        if login.tls:
            writer.write(struct.pack("!II", 8, _ASKS_FOR_TLS))
            await reader.readexactly(1)
            await writer.start_tls(_tls_context(login), server_hostname=login.host)
    except (OSError, EOFError) as error:
        raise SetupError(f"cannot reach the Postgres server: {error}") from None
    return reader, writer


def _tls_context(login: Login) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=None if login.roots == "system" else login.roots)
    context.check_hostname = login.tls == "verify-full"
    if login.tls not in ("verify-ca", "verify-full"):
        context.verify_mode = ssl.CERT_NONE
    return context


async def _authenticate(server: Streams, login: Login) -> bytes:
    """Returns what the client is to hear of it."""
    (reader, writer), heard = server, b""
    scram = ScramClient(["SCRAM-SHA-256"], login.user, login.password)
    while True:
        kind, length = _HEAD.unpack(await reader.readexactly(_HEAD.size))
        message = Message(kind, await reader.readexactly(length - 4))
        code, data = int.from_bytes(message.body[:4]), message.body[4:]
        if kind != b"R" or code == _OK:
            heard += bytes(message)
            if kind != b"v":  # An offer of an older protocol comes before the login.
                return heard
        elif code == _SASL_FINAL:
            scram.set_server_final(data.decode())
        else:
            writer.write(bytes(Message(b"p", _proof(code, data, login, scram))))


def _proof(code: int, data: bytes, login: Login, scram: ScramClient) -> bytes:
    if code == _CLEARTEXT:
        return login.password.encode() + b"\0"
    if code == _MD5:
        stored = hashlib.md5((login.password + login.user).encode()).hexdigest()
        return b"md5" + hashlib.md5(stored.encode() + data).hexdigest().encode() + b"\0"
    if code == _SASL:
        first: bytes = scram.get_client_first().encode()
        return b"SCRAM-SHA-256\0" + len(first).to_bytes(4) + first
    if code == _SASL_CONTINUE:
        scram.set_server_first(data.decode())
        return bytes(scram.get_client_final().encode())
    raise SetupError("the Postgres server asks for a login other than by password")


class Commits:
    """Follows both directions of one connection."""

    def __init__(self, tables_written: Callable[[str], list[str]]) -> None:
        self._tables_written = tables_written
        self._prepared: dict[bytes, list[str]] = {}
        self._sent: deque[list[str]] = deque([[], []])
        """For each ReadyForQuery to come, the tables written by then. The first is the login's."""
        self._in_transaction: list[str] = []
        self._has_failed = False

    def sent(self, message: Message) -> None:
        first, second, *_ = *message.body.split(b"\0", 2), b""
        if message.kind == b"P":
            self._prepared[first] = self._tables_written(second.decode(errors="replace"))
        elif message.kind == b"B":
            self._sent[-1] += self._prepared.get(second, ())
        elif message.kind == b"Q":
            self._sent[-1] += self._tables_written(first.decode(errors="replace"))
        if message.kind in (b"Q", b"S", b"F"):
            self._sent.append([])

    def committed(self, message: Message) -> list[str]:
        """The tables of the transaction that this message of the server's confirms, if any."""
        if message.kind in (b"E", b"C"):
            self._has_failed = message.kind == b"E" or message.body.startswith(b"ROLLBACK")
        if message.kind != b"Z":
            return []
        self._in_transaction += self._sent.popleft() if len(self._sent) > 1 else ()
        if message.body != b"I":
            return []
        tables, self._in_transaction = self._in_transaction, []
        tables.sort(key=lambda name: name.endswith(OF_THE_SCHEMA))  # The first names the point.
        return [] if self._has_failed else list(dict.fromkeys(tables))
