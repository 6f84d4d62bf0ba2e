"""Opens base64, hex and percent-encoding, so that an id inside does not make the whole an id."""

import base64
import contextlib
import re
import zlib
from urllib.parse import unquote

from drillkit.records.limits import MAX_COMPARED_BYTES
from drillkit.records.tokens import UUID

# Random bytes read as text of these lengths less than once in a million times.
_SHORTEST_TEXT, _SHORTEST_TEXT_IN_BINARY = 16, 24
_MOST_LAYERS = 4
_RUN = re.compile(r"[A-Za-z0-9+/_-]{22,}={0,2}")
# A run may have taken in a path or a prefix, as in `/events/…` or `evt_…`.
_JOINTS = (re.compile(r"(/)"), re.compile(r"([_-])"), re.compile(r"([/_-])"))
_HEX = re.compile(r"[0-9a-fA-F]+")
_PERCENT = re.compile(r"%[0-9A-Fa-f]{2}")
_TEXT_IN_BINARY = re.compile(rb"[ -~]{%d}" % _SHORTEST_TEXT_IN_BINARY)
_NOT_TEXT = re.compile(rb"[^ -~]+")
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS
# What stands for an id, a time, an encoding or a masked value in a shape.
_LIKE_A_MARKER = re.compile(
    r"<(?=\\*(?:id>|clock[^>]*>|number>|masked>|absent>|/?base64>|/?hex>|(?:md5|sha\d+) of ))"
)


def escaped(text: str) -> str:
    return _LIKE_A_MARKER.sub(r"<\\", text) if "<" in text else text


def decoded(text: str, layers: int = _MOST_LAYERS) -> str:
    """Escaped, and with `<base64>what it holds</base64>` in place of each encoded run."""
    if _PERCENT.search(text):
        text = unquote(text, errors="backslashreplace")
    return _RUN.sub(lambda run: _opened(run[0], layers), escaped(text)) if layers else escaped(text)


def _opened(run: str, layers: int) -> str:
    if UUID.fullmatch(run):
        return run
    if whole := _content(run, layers):
        return whole
    for joints in _JOINTS:
        pieces = joints.split(run)
        opened = [_content(piece, layers) or piece for piece in pieces] if pieces[1:] else pieces
        if opened != pieces:
            return "".join(opened)
    return _content(run, layers, may_be_binary=True) or run


def _content(run: str, layers: int, may_be_binary: bool = False) -> str | None:
    name, data = _bytes(run)
    if len(data) < _SHORTEST_TEXT:
        return None
    with contextlib.suppress(zlib.error):
        unpacker = zlib.decompressobj(_ZLIB_OR_GZIP)
        unpacked = unpacker.decompress(data, MAX_COMPARED_BYTES)
        data = unpacked if unpacker.eof else data
    text = data.decode(errors="surrogateescape")
    if not "".join(text.split()).isprintable():
        if not (may_be_binary and _TEXT_IN_BINARY.search(data)):
            return None
        text = _NOT_TEXT.sub(lambda x: b" [%s] " % x[0].hex(" ").encode(), data).decode()
    return f"<{name}>{decoded(text, layers - 1)}</{name}>"


def _bytes(run: str) -> tuple[str, bytes]:
    with contextlib.suppress(ValueError):
        if _HEX.fullmatch(run):
            return "hex", b"" if run.isdigit() else bytes.fromhex(run)
        return "base64", base64.urlsafe_b64decode(run + "==")
    return "", b""
