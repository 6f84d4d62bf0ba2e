"""The one stored form of all that the guard keeps: `FORMAT:CHECKSUM:JSON`."""

import hashlib
import json
import zlib
from typing import Any

FORMAT = 1


class GuardError(Exception):
    pass


class Unreadable(GuardError):
    """A record is damaged, or from a newer release."""


def seal(value: object) -> str:
    text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return f"{FORMAT}:{zlib.crc32(text.encode()):08x}:{text}"


def unseal(sealed: object, what: str) -> Any:
    version, _, rest = str(sealed).partition(":")
    checksum, _, text = rest.partition(":")
    if version.isdecimal() and int(version) > FORMAT:
        raise Unreadable(f"{what} has format {version}, which needs a newer drillkit")
    if version != str(FORMAT) or checksum != f"{zlib.crc32(text.encode(errors='replace')):08x}":
        raise Unreadable(f"{what} is damaged")
    return json.loads(text)


def digest(value: object, length: int = 16) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]
