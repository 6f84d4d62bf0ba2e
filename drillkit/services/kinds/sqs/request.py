"""What a request to SQS is for, in its JSON protocol or in the older one of forms."""

import re
from typing import NamedTuple

from aiohttp import web

from drillkit.scenario.templates import as_text
from drillkit.services.content import body_of, fields_of

_OF_AN_ENTRY = re.compile(r"\w+BatchRequestEntry\.\d+\.Id")
_LEAVES_NO_TRACE = ("Get", "List", "ChangeMessageVisibility")  # The last is a heartbeat.


class Request(NamedTuple):
    action: str
    queue: str
    items: int
    """Of a batch."""

    @property
    def is_read(self) -> bool:
        return not self.action or self.action.startswith(_LEAVES_NO_TRACE)


def taken_apart(incoming: web.BaseRequest, data: bytes) -> Request:
    body = body_of(data, incoming.content_type)
    fields = fields_of(incoming.rel_url.raw_query_string) | (body if isinstance(body, dict) else {})
    action = incoming.headers.get("X-Amz-Target", "").partition(".")[2] or fields.get("Action", "")
    queue = fields.get("QueueName") or fields.get("QueueUrl") or incoming.path
    entries = fields.get("Entries")
    items = len(entries) if isinstance(entries, list) else sum(map(_is_an_entrys_id, fields))
    return Request(as_text(action), as_text(queue).rpartition("/")[2], items)


def _is_an_entrys_id(field: str) -> bool:
    return bool(_OF_AN_ENTRY.fullmatch(field))
