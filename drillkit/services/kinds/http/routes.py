"""Which of a service's routes a request takes."""

import json
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from drillkit.services.kinds.http.keys import Route
from drillkit.services.kinds.http.request import Request


class Match(NamedTuple):
    route: Route | None = None
    collection: str = ""
    item: str | None = None
    """These two where the route remembers."""


def match(routes: Sequence[Route], request: Request, sent: bytes) -> Match:
    """The first that fits. `sent` is the body as it came, or else the query."""
    path = request.path.rstrip("/")
    parent, _, name = path.rpartition("/")
    for route in routes:
        fits = route.method in (None, request.method) and _matches(route.path, path)
        if fits and (not route.when or _holds(route.when, request, sent)):
            return Match(route, path)
        if route.remember and _matches(route.path, parent):
            return Match(route, parent, name)
    return Match()


def _matches(pattern: str, path: str) -> bool:
    wanted, given = pattern.rstrip("/").split("/"), path.split("/")
    return len(wanted) == len(given) and all(map(fnmatchcase, given, wanted))


def _holds(text: str, request: Request, sent: bytes) -> bool:
    if text.encode() in sent or text in json.dumps(request.body, ensure_ascii=False):
        return True
    may_be_a_form = request.body is None or isinstance(request.body, dict)
    is_a_form = may_be_a_form and not sent.lstrip().startswith(b"{")
    return is_a_form and text.encode() in unquote_to_bytes(sent.replace(b"+", b" "))
