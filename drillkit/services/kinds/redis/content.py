"""A key as something that can be compared."""

import contextlib
import io
import pickletools

from pydantic import JsonValue

from drillkit.records.attempts import ITEMS
from drillkit.records.history import SET
from drillkit.services.content import content_of, digest_of
from drillkit.services.kinds.redis.commands import Key
from drillkit.services.kinds.redis.server import Server
from drillkit.services.kinds.redis.wire import pairs

_CONSTANTS: dict[str, JsonValue] = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_PLUMBING = {"PROTO", "FRAME", "BINPUT", "LONG_BINPUT"}


async def content_at(server: Server, key: Key) -> dict[str, JsonValue]:
    match await server.on(key, "TYPE"):
        case b"string":
            return {"value": content_of(await server.on(key, "GET"))}
        case b"ReJSON-RL":
            return {"value": content_of(await server.on(key, "JSON.GET"))}
        case b"list":
            return {ITEMS: [content_of(each) for each in await server.on(key, "LRANGE", 0, -1)]}
        case b"stream":  # Its ids are readings of the server's clock.
            return {ITEMS: [_fields(each) for _, each in await server.on(key, "XRANGE", "-", "+")]}
        case b"set":
            members = sorted(await server.on(key, "SMEMBERS"))
            return {"members": {SET: [content_of(each) for each in members]}}
        case b"hash":
            return {"fields": _fields(await server.on(key, "HGETALL"))}
        case b"zset":
            return {"scores": _fields(await server.on(key, "ZRANGE", 0, -1, "WITHSCORES"))}
        case _:
            return {"value": digest_of(io.BytesIO(await server.on(key, "DUMP") or b""))}


def content_of_a_job(data: bytes) -> JsonValue:
    """Of a pickle, the plain values in it. To load it would run the target's code here."""
    with contextlib.suppress(ValueError):
        if data.startswith(b"\x80"):
            return [
                _CONSTANTS.get(
                    code.name, value if isinstance(value, str | int | float) else repr(value)
                )
                for code, value, _ in pickletools.genops(data)
                if code.name in _CONSTANTS or (value is not None and code.name not in _PLUMBING)
            ]
    return content_of(data)


def _fields(items: list[bytes]) -> JsonValue:
    return {x.decode(errors="backslashreplace"): content_of(y) for x, y in pairs(items)}
