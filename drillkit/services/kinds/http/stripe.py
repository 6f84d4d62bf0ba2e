"""Stripe's forms, lists and searches, for the routes that remember."""

import operator
import re

from pydantic import JsonValue

from drillkit.common.limits import MAX_DEPTH
from drillkit.scenario.templates import as_text, field_of
from drillkit.services.kinds.http.request import Item, Request

SEARCH = "search"

_USUAL_PAGE = 10
_NUMBER_FIELD = re.compile(r"(\w+_)?(amount|quantity|count|balance|days|date)(_\w+)?|days_\w+")
_WHOLE = re.compile(r"-?\d{1,18}")
_TEXT = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_CLAUSE = re.compile(
    rf"(?P<not>-?)(?P<field>[\w.]+)(?:\[(?P<key>{_TEXT})\])?\s*"
    rf"(?P<sign>[<>]=?|[:~=])\s*(?P<value>{_TEXT}|\S+)"
)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def fields_in(form: Item) -> Item:
    """`metadata[order]=7` and `items[0][price]=p` as objects and lists, and amounts as numbers."""
    fields: Item = {}
    for name, value in form.items():
        *outer, last = name.replace("]", "").split("[", MAX_DEPTH)
        holder = fields
        for part in outer:
            own: Item = dict(old) if isinstance(old := holder.get(part), dict) else {}
            holder[part], holder = own, own  # a copy, since the request must stay as it was sent
        holder[last] = value if "metadata" in outer else _typed(last, value)
    return {name: _with_lists(name, value) for name, value in fields.items()}


def kind_at(collection: str) -> Item:
    return {"object": collection.rpartition("/")[2].removesuffix("s"), "metadata": {}}


def updated(item: Item, changes: Item) -> Item:
    """Metadata is merged, and an empty value removes its key."""
    old, new = item.get("metadata"), changes.get("metadata")
    if isinstance(old, dict) and isinstance(new, dict):
        changes = changes | {"metadata": {key: x for key, x in (old | new).items() if x != ""}}
    return item | changes


def listing(items: list[Item], request: Request, is_a_search: bool) -> Item:
    query, items = request.query, items[::-1]
    if is_a_search:
        items = [each for each in items if _is_found(each, as_text(query.get("query", "")))]
    ids = [each.get("id") for each in items]
    after, limit = query.get("page" if is_a_search else "starting_after"), query.get("limit")
    start = ids.index(after) + 1 if after and after in ids else 0
    end = start + max(1, int(str(limit)) if _WHOLE.fullmatch(str(limit)) else _USUAL_PAGE)
    has_more = end < len(items)
    page: Item = {"url": request.path, "data": [*items[start:end]], "has_more": has_more}
    if is_a_search:
        return {"object": "search_result", "next_page": ids[end - 1] if has_more else None} | page
    return {"object": "list"} | page


def _typed(name: str, value: JsonValue) -> JsonValue:
    text = as_text(value)
    if _NUMBER_FIELD.fullmatch(name) and _WHOLE.fullmatch(text):
        return int(text)
    return {"true": True, "false": False}.get(text.lower(), value)


def _with_lists(name: str, value: JsonValue) -> JsonValue:
    if not isinstance(value, dict) or name == "metadata":
        return value
    inner = {key: _with_lists(key, each) for key, each in value.items()}
    return list(inner.values()) if inner and all(map(str.isdigit, inner)) else inner


def _is_found(item: Item, query: str) -> bool:
    """A query joins all its clauses with AND, or all with OR."""
    met = [_meets(item, clause) != bool(clause["not"]) for clause in _CLAUSE.finditer(query)]
    return any(met) if "OR" in _CLAUSE.sub(" ", query).upper().split() else all(met)


def _meets(item: Item, clause: re.Match[str]) -> bool:
    value, wanted = field_of(item, clause["field"]), _unquoted(clause["value"])
    if clause["key"]:
        value = value.get(_unquoted(clause["key"])) if isinstance(value, dict) else None
    if order := _ORDERS.get(clause["sign"]):
        return bool(
            isinstance(value, int) and _WHOLE.fullmatch(wanted) and order(value, int(wanted))
        )
    held, wanted = as_text(value).lower(), wanted.lower()
    return wanted in held if clause["sign"] == "~" else wanted == held


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] in "'\"" else text
