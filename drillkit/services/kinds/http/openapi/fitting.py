"""Fits a documented reply to one request: new ids, the request's own values, and no next page."""

import re
from collections.abc import Mapping

from pydantic import JsonValue

from drillkit.common.tokens import UUID
from drillkit.scenario.templates import escape
from drillkit.services.kinds.http.request import Item, Request

_MORE = re.compile(r"(has|is)_?(more|next(_?page)?|truncated)|more", re.IGNORECASE)
_NEXT = re.compile(
    r"next(_?(page|cursor|token|link|offset))?(_?(token|cursor|url|uri))?|cursor|@odata\.nextLink",
    re.IGNORECASE,
)
_AN_ID = re.compile(r"id|ID|Id|uuid|guid|sid|_id")
_A_NAMED_ID = re.compile(r".+(_id|Id|ID)")
_PREFIX = re.compile(r"[A-Za-z]+[_-]|[A-Z]{1,4}(?=[0-9a-f]{4})")


def template_for(
    body: JsonValue, request: Request, parameters: Mapping[str, str], creates: bool
) -> tuple[JsonValue, JsonValue]:
    """For the reply, and for the id of what it creates. `parameters` are those in the path."""
    template = _last_page(body)
    if (record := _record_in(template)) is None:
        return template, None
    own = next((name for name in record if _AN_ID.fullmatch(name)), None)
    known = {_bare(name): value for name, value in parameters.items()}
    if parameters and own:
        known[_bare(own)] = [*parameters.values()][-1]
    for name, old in record.items():
        given = request.fields.get(name)
        if type(given) is type(old) and not (creates and given is None):
            record[name] = _escaped(given)
        if (text := known.get(_bare(name))) and not (creates and name == own):
            is_whole = isinstance(old, int) and text.isdecimal()
            record[name] = int(text[:18]) if is_whole else escape(text)
    others = (x for x in record if _A_NAMED_ID.fullmatch(x) and _bare(x) not in known)
    new = own or next((name for name in others if name not in request.fields), None)
    if not (creates and new):
        return template, None
    if new not in request.fields:
        record[new] = _new_id_like(record[new])
    return template, record[new]


def _record_in(body: JsonValue) -> Item | None:
    """The body, unless it only wraps a thing, as {"data": {"id": 7}} does."""
    if not isinstance(body, dict):
        return None
    records = (body, *(each for each in body.values() if isinstance(each, dict)))
    return next((x for x in records if any(map(_AN_ID.fullmatch, x))), body)


def _new_id_like(old: JsonValue) -> str:
    if not isinstance(old, str):
        return "${number}"
    if UUID.fullmatch(old):
        return "${uuid}"
    prefix = found[0] if (found := _PREFIX.match(old)) else ""
    return prefix + ("${digits}" if old.removeprefix(prefix).isdecimal() else "${hex}")


def _last_page(value: JsonValue) -> JsonValue:
    """A client would else turn the same page for ever."""
    if not isinstance(value, dict):
        return _escaped(value)
    return {
        name: False
        if each is True and _MORE.fullmatch(name)
        else None
        if _NEXT.fullmatch(name)
        else _last_page(each)
        for name, each in value.items()
    }


def _escaped(value: JsonValue) -> JsonValue:
    if isinstance(value, dict):
        return {name: _escaped(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_escaped(each) for each in value]
    return escape(value) if isinstance(value, str) else value


def _bare(name: str) -> str:
    return re.sub("[_-]", "", name).lower()
