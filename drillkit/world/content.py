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
from urllib.parse import parse_qsl

from pydantic import JsonValue

MAX_DEPTH = 100
MAX_UNPACKED_BYTES = 64_000_000
_NOT_AN_ARCHIVE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile)


def parse_json(text: str) -> JsonValue:
    """Raises ValueError for anything that a history could not hold."""
    try:
        value: JsonValue = json.loads(text, parse_constant=str)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    level = [value]
    for _ in range(MAX_DEPTH):
        groups = [each for each in level if isinstance(each, dict | list)]
        if not groups:
            return value
        level = [x for each in groups for x in (each.values() if isinstance(each, dict) else each)]
    raise ValueError("nested too deeply")


def body_of(data: bytes, content_type: str) -> JsonValue:
    kind = content_type.partition(";")[0].strip().lower()
    if kind.startswith("multipart/") and (parts := _parts(data, content_type)):
        return _by_name(parts)
    # JSON comes first, because `curl -d` and urllib call everything a form.
    body = content_of(data) if data else None
    if isinstance(body, str) and "=" in body and kind == "application/x-www-form-urlencoded":
        return fields_of(body)
    return body


def fields_of(encoded: str) -> dict[str, JsonValue]:
    return _by_name([*parse_qsl(encoded, keep_blank_values=True)])


def _by_name(pairs: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    fields: dict[str, list[JsonValue]] = {}
    for name, value in pairs:
        fields.setdefault(name, []).append(value)
    return {name: each[0] if len(each) == 1 else each for name, each in fields.items()}


def _parts(data: bytes, content_type: str) -> list[tuple[str, JsonValue]]:
    """The boundary is left out, since it is new in each request."""
    head = f"Content-Type: {content_type}\r\n\r\n".encode(errors="replace")
    parts: list[tuple[str, JsonValue]] = []
    for part in email.message_from_bytes(head + data, policy=email.policy.HTTP).walk():
        if not part.is_multipart() and isinstance(payload := part.get_payload(decode=True), bytes):
            name, file = part.get_param("name", "part", "Content-Disposition"), part.get_filename()
            content = content_of(payload)
            parts.append((str(name), {"file": file, "content": content} if file else content))
    return parts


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
    try:
        text = data.decode()
    except UnicodeDecodeError:
        # In groups, so that the judge cannot take a digest that varies for an id.
        return {"bytes": len(data), "sha256": hashlib.sha256(data).digest().hex(" ", 2)}
    try:
        return parse_json(text)
    except ValueError:
        return text
