"""Bytes as something that can be compared."""

import contextlib
import email
import email.policy
import gzip
import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from urllib.parse import parse_qsl

from pydantic import JsonValue

from drillkit.common.limits import (
    MAX_COMPARED_BYTES,
    MAX_COMPARED_VALUES,
    MAX_DEPTH,
    MAX_UNPACKED_BYTES,
)
from drillkit.common.remembering import once_for_each_value

_NOT_AN_ARCHIVE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile)
_JSON = json.JSONDecoder(parse_constant=str)


class TooDeep(ValueError):
    pass


def parse_json(text: str) -> JsonValue:
    """Raises ValueError for anything that a history could not hold."""
    try:
        value: JsonValue = _JSON.decode(text)
    except RecursionError:
        raise TooDeep("nested too deeply") from None
    may_be_deep = text.count("[") + text.count("{") >= MAX_DEPTH
    if may_be_deep and sum(1 for _ in _levels(value)) > MAX_DEPTH:
        raise TooDeep("nested too deeply")
    return value


def count_values(value: JsonValue) -> int:
    return sum(map(len, _levels(value)))


def _levels(value: JsonValue) -> Iterator[list[JsonValue]]:
    level = [value]
    while level:
        yield level
        groups, level = [each for each in level if isinstance(each, (dict, list))], []
        for each in groups:
            level += each.values() if isinstance(each, dict) else each


def body_of(data: bytes, content_type: str) -> JsonValue:
    kind = content_type.partition(";")[0].strip().lower()
    if kind.startswith("multipart/") and (form := _form(data, content_type)):
        return form
    # JSON comes first, because `curl -d` and urllib call everything a form.
    body = content_of(data) if data else None
    if isinstance(body, str) and "=" in body and kind == "application/x-www-form-urlencoded":
        return fields_of(body)
    return body


def shared_body_of(data: bytes, content_type: str) -> JsonValue:
    """All runs that send the same body get the same object, which nothing may change."""
    is_kept = len(data) <= MAX_COMPARED_BYTES
    return _kept_body_of((data, content_type)) if is_kept else body_of(data, content_type)


@once_for_each_value
def _kept_body_of(sent: tuple[bytes, str]) -> JsonValue:
    return body_of(*sent)


def fields_of(encoded: str) -> dict[str, JsonValue]:
    if not encoded:
        return {}
    return _by_name([*parse_qsl(encoded, keep_blank_values=True, errors="backslashreplace")])


def _by_name(pairs: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    fields: dict[str, list[JsonValue]] = {}
    for name, value in pairs:
        fields.setdefault(name, []).append(value)
    return {name: each[0] if len(each) == 1 else each for name, each in fields.items()}


def _form(data: bytes, content_type: str) -> JsonValue:
    """The boundary is left out, since it is new in each request."""
    head = f"Content-Type: {content_type}\r\n\r\n".encode(errors="replace")
    if len(data) > MAX_UNPACKED_BYTES:
        boundary = email.message_from_bytes(head).get_boundary("")
        return digest_of(io.BytesIO(data.replace(boundary.encode(errors="replace"), b"")))
    parts: list[tuple[str, JsonValue]] = []
    for part in email.message_from_bytes(head + data, policy=email.policy.HTTP).walk():
        if not part.is_multipart() and isinstance(payload := part.get_payload(decode=True), bytes):
            name, file = part.get_param("name", "part", "Content-Disposition"), part.get_filename()
            content = content_of(payload)
            parts.append((str(name), {"file": file, "content": content} if file else content))
    return _by_name(parts)


def content_of(data: bytes) -> JsonValue:
    """An archive's own bytes hold the time at which it was packed, so it is unpacked, once."""
    with contextlib.suppress(*_NOT_AN_ARCHIVE):
        if data.startswith(b"\x1f\x8b"):
            unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED_BYTES + 1)
            return _plain_content(data if len(unpacked) > MAX_UNPACKED_BYTES else unpacked)
        if data.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            if sum(each.file_size for each in archive.filelist) <= MAX_UNPACKED_BYTES:
                return {x.filename: _plain_content(archive.read(x)) for x in archive.filelist}
    return _plain_content(data)


def _plain_content(data: bytes) -> JsonValue:
    """JSON where it parses, else text, else a digest."""
    if len(data) > MAX_COMPARED_BYTES:
        return digest_of(io.BytesIO(data))
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return digest_of(io.BytesIO(data))
    try:
        value = parse_json(text)
    except ValueError:
        return text
    has_too_many = len(text) > MAX_COMPARED_VALUES and count_values(value) > MAX_COMPARED_VALUES
    return digest_of(io.BytesIO(data)) if has_too_many else value


def digest_of(stream: io.BufferedIOBase) -> JsonValue:
    # In groups, so that the judge cannot take a digest that varies for an id.
    digest = hashlib.file_digest(stream, "sha256").digest().hex(" ", 2)
    return {"bytes": stream.seek(0, io.SEEK_END), "sha256": digest}
