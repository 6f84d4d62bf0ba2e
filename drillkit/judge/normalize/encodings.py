"""Opens base64, hex and percent-encoding, so that an id inside does not make the whole an id."""

import base64
import contextlib
import re
import zlib
from urllib.parse import unquote

from drillkit.common.limits import MAX_COMPARED_BYTES
from drillkit.common.remembering import once_for_each_text
from drillkit.common.tokens import UUID
from drillkit.judge.normalize.tokens import cut

# Random bytes read as text of these lengths less than once in a million times.
_SHORTEST_TEXT, _SHORTEST_TEXT_BEYOND_ASCII, _SHORTEST_TEXT_IN_BINARY = 16, 24, 24
_MOST_LAYERS = 4
_SHORTEST_RUN = 22
_RUN = re.compile(rf"[A-Za-z0-9+/_-]{{{_SHORTEST_RUN},}}={{0,2}}")
# A run may have taken in a path or a prefix, as in `/events/…` or `evt_…`.
_JOINTS = (re.compile(r"(/)"), re.compile(r"([_-])"), re.compile(r"([/_-])"))
_HEX = re.compile(r"[0-9a-fA-F]+")
_PERCENT = re.compile(r"%[0-9A-Fa-f]{2}")
_OF_A_URL = re.compile(r"(%(?:26|23|3F))", re.IGNORECASE)
_NOT_OF_BASE64 = re.compile(r"%(?!2B|2F)[0-9A-F]{2}", re.IGNORECASE)  # Those two come by chance.
_TEXT_IN_BINARY = re.compile(rb"[ -~]{%d}" % _SHORTEST_TEXT_IN_BINARY)
_NOT_TEXT = re.compile(rb"[^ -~]+")
_ZLIB_OR_GZIP, _ZLIB_AND_GZIP_STARTS = 32 + zlib.MAX_WBITS, (b"\x78", b"\x1f\x8b")
# What stands for an id, a time, an encoding or a masked value in a shape.
_LIKE_A_MARKER = re.compile(
    r"<(?=\\*(?:id>|clock[^>]*>|number>|masked>|absent>|/?base64>|/?hex>|percent>|%\w\w>|\w+ of ))"
)


def escaped(text: str) -> str:
    return _LIKE_A_MARKER.sub(r"<\\", text) if "<" in text else text


@once_for_each_text
def decoded(text: str) -> str:
    """Escaped, and with `<base64>what it holds</base64>` in place of each encoded run."""
    return _decoded(text, _MOST_LAYERS)


def _decoded(text: str, layers: int) -> str:
    text = _unquoted(text) if _PERCENT.search(text) else escaped(text)
    return _RUN.sub(lambda run: _opened(run[0], layers), text) if layers else text


def _unquoted(text: str) -> str:
    """That it was quoted still shows, and so does each escape that keeps a URL together."""
    parts = (
        f"<{part.upper()}>" if is_kept else escaped(unquote(part, errors="backslashreplace"))
        for part, is_kept in cut(_OF_A_URL, text)
    )
    return "<percent>" * bool(_NOT_OF_BASE64.search(text)) + "".join(parts)


def _opened(run: str, layers: int) -> str:
    name, data = _bytes(run)
    if (text := _as_text(data)) is None:
        for joints in _JOINTS if name == "base64" else ():
            pieces = joints.split(run)
            if pieces[1:] and any(_as_text(_bytes(piece)[1]) for piece in pieces):
                return "".join(_opened(piece, layers) for piece in pieces)
        if not _TEXT_IN_BINARY.search(data):
            return run
        text = _NOT_TEXT.sub(lambda x: b" [%s] " % x[0].hex(" ").encode(), data).decode()
    return f"<{name}>{_decoded(text, layers - 1)}</{name}>"


def _as_text(data: bytes) -> str | None:
    text = data.decode(errors="surrogateescape")
    shortest = _SHORTEST_TEXT if data.isascii() else _SHORTEST_TEXT_BEYOND_ASCII
    return text if len(data) >= shortest and "".join(text.split()).isprintable() else None


def _bytes(run: str) -> tuple[str, bytes]:
    """The name of its encoding, and what it holds."""
    if len(run) < _SHORTEST_RUN or run.isdigit() or UUID.fullmatch(run):
        return "", b""
    name = "hex" if _HEX.fullmatch(run) else "base64"
    try:
        data = bytes.fromhex(run) if name == "hex" else base64.urlsafe_b64decode(run + "==")
    except ValueError:
        return name, b""
    if data.startswith(_ZLIB_AND_GZIP_STARTS):
        with contextlib.suppress(zlib.error):
            unpacker = zlib.decompressobj(_ZLIB_OR_GZIP)
            unpacked = unpacker.decompress(data, MAX_COMPARED_BYTES)
            data = unpacked if unpacker.eof else data
    return name, data
