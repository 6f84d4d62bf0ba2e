"""A mail as something that can be compared."""

import email
import email.policy
from email.message import Message

from aiosmtpd.smtp import Envelope
from pydantic import JsonValue

from drillkit.common.limits import MAX_COMPARED_BYTES
from drillkit.services.content import content_of
from drillkit.services.headers import telling_headers

_IN_THE_CONTENT = ("subject", "cc", "reply-to")


def read_mail(envelope: Envelope) -> tuple[JsonValue, JsonValue]:
    """Its content, and its further headers."""
    data = envelope.original_content or b""
    message = email.message_from_bytes(data, policy=email.policy.default)
    headers = [(name.lower(), _header(name, raw)) for name, raw in message.raw_items()]
    first = dict(reversed(headers))
    mail: dict[str, JsonValue] = {"from": envelope.mail_from, "to": [*sorted(envelope.rcpt_tos)]}
    mail |= {name: first[name] for name in _IN_THE_CONTENT if name in first}
    parts: list[JsonValue] = []
    for part in message.walk():
        if isinstance(payload := part.get_payload(decode=True), bytes):
            content, name = _content(part, payload), part.get_filename()
            parts.append({"file": name, "content": content} if name else content)
    further = telling_headers(headers, left_out=_IN_THE_CONTENT)
    if "to" in further:  # As in the envelope, the order of recipients means nothing.
        further["to"] = ", ".join(sorted(str(further["to"]).split(", ")))
    if "content-type" in further:  # Its charset follows from the text.
        further["content-type"] = message.get_content_type()
    return mail | {"body": parts[0] if len(parts) == 1 else parts}, further


def _header(name: str, raw: str) -> str:
    try:
        text = str(email.policy.default.header_fetch_parse(name, raw))
    except (ValueError, IndexError, AttributeError):  # as the parser has for some addresses
        return raw
    return _decoded(raw.encode(errors="surrogateescape"), None) if "\ufffd" in text else text


def _content(part: Message, data: bytes) -> JsonValue:
    if part.get_content_maintype() != "text" or len(data) > MAX_COMPARED_BYTES:
        return content_of(data)
    return _decoded(data, part.get_content_charset()).replace("\r\n", "\n")


def _decoded(data: bytes, charset: str | None) -> str:
    """Where the charset is missing or wrong, different bytes still give different text."""
    try:
        return data.decode(charset or "utf-8")
    except (LookupError, ValueError):
        return data.decode(errors="backslashreplace")
