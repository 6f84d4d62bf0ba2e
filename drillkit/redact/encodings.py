"""Rewrites text wherever it stands: in the open, escaped, encoded, or packed and then encoded."""

import base64
import bisect
import contextlib
import functools
import html
import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote

from drillkit.common.limits import MAX_COMPARED_BYTES
from drillkit.common.remembering import SHORT_TEXT, once_for_each_text


class Edit(NamedTuple):
    start: int
    end: int
    text: str


Finder = Callable[[str], Iterable[Edit]]

_DEPTH = 3  # as in base64 of JSON that quotes a URL
_SHORTEST = 6
_SURELY_TEXT = 16  # Random bytes read as so much text less than once in a million times.
_LONGEST_HEAD = 256  # before a packed stream. Each try copies all that follows.
_ROUNDS = 4
_CHARACTER = (
    rb"[\t\n\r -~]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}"
)
_TEXT = re.compile(rb"(?:%b){%d,}+" % (_CHARACTER, _SHORTEST))
_HEX = re.compile(r"[0-9a-fA-F]{12,}")
_BASE32 = re.compile(r"(?:[A-Z2-7]{10,}|[a-z2-7]{16,})=*")
_PACKED = re.compile(rb"\x1f\x8b\x08|\x78[\x01\x5e\x9c\xda]")
_ZLIB, _GZIP, _EITHER = (zlib.MAX_WBITS + each for each in (0, 16, 32))
# With its punctuation escaped for a URL or for JSON, or in the lines of a mail.
_BREAK = r"\r?\n|(?:\\r)?\\n|(?:%0[Dd])?%0[Aa]"
_BASE64 = re.compile(
    rf"(?=[\w+/%\\-]{{8}}) (?: [\w+/-]+ | %2[BFbf] | \\/"
    rf" | (?<=[\w+/%\\]{{60}})(?:{_BREAK})(?=[\w+/%\\]) )++"
    r"(?:=|%3[Dd]){0,2}",
    re.ASCII | re.VERBOSE,
)
_NO_DIGIT = re.compile(rf"{_BREAK}|\\")
_TO_STANDARD, _TO_URL_SAFE = str.maketrans("-_", "+/"), str.maketrans("+/", "-_")
_FROM_BASE32 = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "0123456789abcdefghijklmnopqrstuv")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}


def _unslashed(escape: str) -> str:
    if escape[1] == "u":
        return str(json.loads(f'"{escape}"'))
    if escape[1] == "x":  # of bytes in UTF-8, or else of characters
        data = bytes.fromhex(escape.replace("\\x", ""))
        return data.decode() if _is_utf8(data) else data.decode("latin-1")
    return _CONTROLS.get(escape[1], escape[1])


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


_PERCENT = r"%[0-7][0-9a-f]|%[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3}"
_BACKSLASH = (
    r"\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})|\\u(?i:[0-9a-f]{4})"
    r"""|\\x[c-f][0-9a-f](?:\\x[89ab][0-9a-f]){1,3}|\\x[0-9a-f]{2}|\\[\\/"'nrtbf]"""
)
_ESCAPES: list[tuple[str, re.Pattern[str], Callable[[str], str]]] = [
    ("%", re.compile(_PERCENT, re.IGNORECASE), unquote),
    ("+", re.compile(rf"{_PERCENT}|\+", re.IGNORECASE), lambda x: unquote(x.replace("+", " "))),
    ("\\", re.compile(_BACKSLASH), _unslashed),
    ("&", re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,6}|#x[0-9a-fA-F]{1,5});"), html.unescape),
]


def rewritten(text: str, find: Finder) -> str:
    """An encoding is made anew around the edits, so that the rest of it can still be read."""
    if len(text) <= SHORT_TEXT and not any(x for each in readings(text) for x in find(each)):
        return text
    return _rewritten(text, find, _DEPTH)


@once_for_each_text
def readings(text: str) -> tuple[str, ...]:
    """All that `rewritten` looks through: the text itself, and what its encodings hold."""
    found: dict[str, None] = {}

    def note(reading: str) -> list[Edit]:
        found[reading] = None
        return []

    _rewritten(text, note, _DEPTH)
    return tuple(found)


def _rewritten(text: str, find: Finder, depth: int) -> str:
    if len(text) < _SHORTEST:
        return text
    text = applied(text, _edits(text, find, min(depth, 2)))
    if not depth or not _BASE64.search(text):  # The others are in its alphabet.
        return text
    inner = functools.partial(_rewritten, find=find, depth=depth - 1)
    text = _HEX.sub(lambda run: _in_hex(run[0], inner), text)
    text = _BASE32.sub(lambda run: _in_base32(run[0], inner), text)
    return _BASE64.sub(lambda run: _in_base64(run[0], inner), text)


def text_in(run: str) -> str | None:
    """What a run of hex or base64 holds, if all of that is text."""
    with contextlib.suppress(ValueError):
        is_hex = _HEX.fullmatch(run)
        data = bytes.fromhex(run) if is_hex else base64.urlsafe_b64decode(run + "==")
        data = packed[0] if (packed := _unpacked(data, 0)) else data
        if sum(byte < 128 for byte in data[:100]) >= _SURELY_TEXT and _TEXT.fullmatch(data):
            return data.decode()
    return None


def applied(text: str, edits: list[Edit]) -> str:
    """Of two that begin together the longer counts, and of two that are alike the first."""
    if not edits:
        return text
    parts, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if end > done:
            parts += [text[done:start], new]
            done = end
    return "".join([*parts, text[done:]])


def spellings(secret: str) -> set[str]:
    """The usual ones, for a search that cannot decode what it looks through."""
    data = secret.encode(errors="replace")
    found = {secret, quote(data), quote(data, safe=""), quote_plus(data), data.hex()}
    found |= {json.dumps(secret, ensure_ascii=each)[1:-1] for each in (True, False)}
    for before, skipped in enumerate((0, 2, 3)):  # Digits at either end depend on the neighbours.
        digits = base64.b64encode(bytes(before) + data).decode()
        own = digits[skipped : (before + len(data)) * 4 // 3]
        found |= {own, own.translate(_TO_URL_SAFE)}
    return found


def _edits(text: str, find: Finder, depth: int) -> list[Edit]:
    edits = list(find(text))
    for sign, escape, unescape in _ESCAPES if depth else ():
        plain = _unescaped(text, escape, unescape) if sign in text else text
        if plain != text and (inner := _edits(plain, find, depth - 1)):
            edits += _moved(inner, text, escape, unescape)
    return edits


def _unescaped(text: str, escape: re.Pattern[str], unescape: Callable[[str], str]) -> str:
    return escape.sub(lambda found: unescape(found[0]), text)


def _moved(
    edits: list[Edit], text: str, escape: re.Pattern[str], unescape: Callable[[str], str]
) -> Iterator[Edit]:
    """From their places in the unescaped text to those in `text`."""
    ends, lost = [0], [0]
    for found in escape.finditer(text):
        lost.append(lost[-1] + len(found[0]) - len(unescape(found[0])))
        ends.append(found.end() - lost[-1])
    for edit in edits:
        start, end = (x + lost[bisect.bisect_right(ends, x) - 1] for x in edit[:2])
        yield Edit(start, end, edit.text)


def _in_hex(run: str, rewrite: Callable[[str], str]) -> str:
    for shift in (0, 1):
        end = len(run) - (len(run) - shift) % 2
        if new := _in_bytes(bytes.fromhex(run[shift:end]), rewrite):
            digits = new.hex().upper() if run.isupper() else new.hex()
            run = run[:shift] + digits + run[end:]
    return run


def _in_base32(run: str, rewrite: Callable[[str], str]) -> str:
    for shift in range(8):
        digits = run[shift:].rstrip("=").upper()
        size, spare = divmod(len(digits) * 5, 8)  # b32decode is many times as slow.
        data = (int(digits.translate(_FROM_BASE32), 32) >> spare).to_bytes(size)
        if new := _in_bytes(data, rewrite):
            digits = base64.b32encode(new).decode()
            digits = digits if run.endswith("=") else digits.rstrip("=")
            run = run[:shift] + (digits.lower() if run.islower() else digits)
    return run


def _in_base64(run: str, rewrite: Callable[[str], str]) -> str:
    padded = run if run.isalnum() else unquote(_NO_DIGIT.sub("", run))
    digits = first = padded.rstrip("=")
    is_padded = digits != padded
    for _ in range(_ROUNDS):  # An edit moves what follows it, where another encoding may begin.
        if (new := _at_any_shift(digits, rewrite, is_padded)) is None:
            break
        digits = new
    if digits == first:
        return run
    return quote(digits, safe="" if "%2" in run else "/") if "%" in run else digits


def _at_any_shift(digits: str, rewrite: Callable[[str], str], is_padded: bool) -> str | None:
    """What stands before an encoding, such as a path, may be in the same alphabet."""
    digits = digits.rstrip("=")
    for shift, data in _decodings(digits):
        if new := _in_bytes(data, rewrite):
            same = len(os.path.commonprefix([data, new])) // 3  # noqa: RUF071 (no paths)
            head, tail = digits[: shift + 4 * same], base64.b64encode(new[3 * same :]).decode()
            is_standard = not set("+/").isdisjoint(digits[len(head) :]) or (
                is_padded and set("-_").isdisjoint(digits)
            )
            tail = tail if is_standard else tail.translate(_TO_URL_SAFE)
            return head + (tail if is_padded else tail.rstrip("="))
    return None


@once_for_each_text
def _decodings(digits: str) -> tuple[tuple[int, bytes], ...]:
    """Those that may hold any text."""
    standard = digits.translate(_TO_STANDARD)
    tails = (standard[shift:] for shift in range(4))
    decoded = (base64.b64decode(x + "A" * (len(x) % 4 == 1) + "==") for x in tails)
    return tuple((shift, x) for shift, x in enumerate(decoded) if _may_hold_text(x))


def _may_hold_text(data: bytes) -> bool:
    return bool(_TEXT.search(data) or _PACKED.search(data))


def _in_bytes(data: bytes, rewrite: Callable[[str], str]) -> bytes | None:
    """None if nothing changes."""
    if not _may_hold_text(data):
        return None

    def in_text(found: re.Match[bytes]) -> bytes:
        text = found[0].decode(errors="surrogateescape")
        return rewrite(text).encode(errors="surrogateescape")

    parts, done = [], 0
    for head in _PACKED.finditer(data, 0, _LONGEST_HEAD):
        if head.start() >= done and (packed := _unpacked(data, head.start())):
            plain, end = packed
            kind = _ZLIB if head[0].startswith(b"x") else _GZIP
            new = _TEXT.sub(in_text, plain)
            own = data[head.start() : end] if new == plain else zlib.compress(new, wbits=kind)
            parts += [_TEXT.sub(in_text, data[done : head.start()]), own]
            done = end
    new = b"".join([*parts, _TEXT.sub(in_text, data[done:])])
    return None if new == data else new


def _unpacked(data: bytes, start: int) -> tuple[bytes, int] | None:
    """What a stream of gzip or zlib holds, and where it ends."""
    unpacker = zlib.decompressobj(_EITHER)
    try:
        plain = unpacker.decompress(memoryview(data)[start:], MAX_COMPARED_BYTES)
    except zlib.error:
        return None
    return (plain, len(data) - len(unpacker.unused_data)) if unpacker.eof else None
