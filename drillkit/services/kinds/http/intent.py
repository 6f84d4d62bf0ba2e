"""Whether a request reads or writes, where its method misleads and the scenario is silent.

A write that is taken for a read is never compared, so every doubt counts for a write.
"""

import json
import re
from collections.abc import Iterator

from pydantic import JsonValue

from drillkit.common.remembering import once_for_each_text
from drillkit.probe.stores.sql import without_literals
from drillkit.scenario.templates import as_text, texts_in
from drillkit.services.kinds.http.request import Request


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_READING = _set("get list describe read search find lookup")
_ACTING = _set(
    "send delete remove create cancel insert publish subscribe unsubscribe approve reject revoke "
    "activate deactivate enable disable increment decrement purge notify"
)
# These are nouns too, so they show an act only at the head of a call's name.
_PAYING = _set("pay charge refund transfer")
_MOSTLY_NOUNS = _PAYING | _set("post forward ban pin mark")
_MAY_ACT = _MOSTLY_NOUNS | _set("add set update edit put save")
_TAKING = _set(
    "or and then next new lock lease claim reserve pop consume upload updates activity replace"
)
_OF_AN_ACT = _set(
    "status statistics stats quota count history log logs reasons policy preview as on ons limit "
    "limits rate rates requests settings preferences options info details date time url link form"
)
_OF_PAGES = _set("help docs doc faq kb wiki blog articles guides pages posts support")
_CHANNELS, _MESSAGES = _set("sms mms whatsapp push"), _set("text message msg body")

_SEARCH_ENGINES = _set("_search _msearch _count _mget _field_caps")
_SEARCHES = _set("search multi-search multi_search rerank")
_QUERIES = _set("query runquery sql _sql")
_NARROWING = _set(
    "filter filters where sorts vector topk top_k k n_results query_texts query_embeddings "
    "page_size start_cursor structuredquery"
)
_KEEPING = _ACTING | _set(
    "save saved persist update upsert set alert webhook callback schedule action op "
    "operation mutation mutations"
)
_OF_A_SEARCH = _OF_AN_ACT | _set("job jobs alerts index indexes queries feedback events clicks")
_ASKING = _set("q query question")
_PAGING = _set("path cursor limit offset page page_size page_token recursive prefix")
_OF_KNOWLEDGE = _set("api v rag kb knowledge docs documents index search query")
_QUESTION = re.compile(r"\s*(how|what|when|where|which|who|why|is|are|does)\s[^;{}]*", re.I)
_STATEMENT_FIELDS = ("query", "sql", "q", "statement")
_CHANGES = re.compile(
    r"\b(insert|update|delete|merge|upsert|replace|create|drop|alter|truncate|grant|revoke|call"
    r"|exec|execute|copy|into|set|remove|mutation|subscription)\b",
    re.IGNORECASE,
)
_PLAINLY_CHANGES = re.compile(
    r"(^|;)\s*(insert\s+into|delete\s+from|update\s+\S+\s+set|(drop|alter|create)\s+table"
    r"|(mutation|subscription)\s*\w*\s*[({])",
    re.IGNORECASE,
)
_SELECTS = re.compile(r"\s*(select\b.*\bfrom|with\b.*\bselect|show)\b", re.IGNORECASE | re.DOTALL)
_CALLED = re.compile(r"\b(\w+)\s*\(")
_HARMLESS_CALLS = _set(
    "select from join where and or not in on as exists any over using by values filter count sum "
    "avg min max mean coalesce cast lower upper length round abs now date date_trunc extract"
)

_GRAPHQL_PATH = re.compile(r"(^|/(\w*graphql|gql|query|api)(\.json)?)(/v\d\w*)?/?$", re.IGNORECASE)
_GRAPHQL_FIELDS = _set("query variables operationName extensions")
_GRAPHQL_TOKEN = re.compile(r'"""(?:\\"""|.)*?(?:"""|$)|"(?:\\.|[^"\\])*"?|#[^\r\n]*|\w+|\S', re.S)

_KNOWN_READS = re.compile(
    r"""initialize | notifications/initialized | ping | eth_(call|blockNumber|chainId|gasPrice)
    | conversations\.(history|replies|members) | (auth|api)\.test | users\.conversations
    | (conversations|users|files|team|bots|reminders|dnd)\.info | search\.(all|files|messages)
    | DynamoDB_\d+\.(Query|Scan|TransactGetItems)""",
    re.VERBOSE,
)
_REPEATABLE_GRANTS = re.compile(
    r"client_credentials|password|urn:ietf:params:oauth:grant-type:(jwt|saml2)-bearer"
)
_SENDS = re.compile(r"send[-_]?(sms|msg|message|mail|email|text|otp|push)", re.IGNORECASE)
_EXTENSION = re.compile(r"\.(php|json|xml|cgi|aspx?|do)$")
_NAMING_AN_ACT = _set("action cmd command op operation method do")
_LONGEST_STATEMENT = 20_000


def read_in_a_post(request: Request, may_rotate: bool) -> str | None:
    """What it is taken for. `may_rotate`: the reply may replace a refresh token."""
    if request.method != "POST" or _names_an_act(request):
        return None
    members = request.body if isinstance(request.body, list) and request.body else [request.body]
    if any(isinstance(each, dict) and "jsonrpc" in each for each in members):
        methods = [each.get("method") if isinstance(each, dict) else None for each in members]
        return "a JSON-RPC read" if all(_is_a_reading_name(as_text(x)) for x in methods) else None
    if _GRAPHQL_PATH.search(request.path) and all(map(_is_a_graphql_query, members)):
        return "a GraphQL query"
    if _fetches_a_token(request, may_rotate):
        return "an OAuth token fetch"
    if _is_a_search(request):
        return "a search"
    reads = _is_a_reading_name(_call_in(request)) or _is_a_listing(request)
    return "a call that reads" if reads else None


def acts_in_a_get(request: Request) -> bool:
    name = _EXTENSION.sub("", _last_segment(request)).rpartition(".")[2]
    path, asked = _words(request.path), {each.lower() for each in request.query}
    is_a_call = name.isalpha() and not name.islower() and not name.istitle()
    # /cancel_order is a call too, but /help/cancel-order is a page and /post-office a thing.
    is_a_phrase = re.split("[-_]", name)[0] in _ACTING and _OF_PAGES.isdisjoint(path)
    return request.method == "GET" and bool(
        name in _ACTING
        or _SENDS.fullmatch(name)
        or ((is_a_call or is_a_phrase) and _is_an_acting_name(name))
        or (name in _PAYING and "amount" in asked)
        or ("to" in asked and asked & _MESSAGES and _CHANNELS.intersection(path))
        or _names_an_act(request)
    )


def _names_an_act(request: Request) -> bool:
    """As in `?action=delete`. Under a listing such as /events, that is a filter."""
    named = (value for name, value in request.query.items() if name.lower() in _NAMING_AN_ACT)
    acts = any(_is_an_acting_name(as_text(x).rpartition(".")[2]) for x in named)
    return acts and not re.search(r"(events|logs?|audits?|history)$", _last_segment(request))


def _last_segment(request: Request) -> str:
    return request.path.rstrip("/").rpartition("/")[2].rpartition(":")[2]


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _is_an_acting_name(name: str) -> bool:
    verb, *rest = _words(name) or [""]
    if verb in _MOSTLY_NOUNS and re.search("[^su]s$", name):
        return False  # payStubs lists them.
    return bool(_SENDS.fullmatch(name)) or (
        verb in _ACTING | _MAY_ACT and _OF_AN_ACT.isdisjoint(rest)
    )


def _call_in(request: Request) -> str:
    """The name of the remote procedure, if the request is in that style."""
    if target := request.headers.get("x-amz-target"):
        return as_text(target)
    fields, last = request.query | request.fields, _last_segment(request)
    if "Action" in fields and ("Version" in fields or not last):
        return as_text(fields["Action"])
    # /list_members and /messages/7/read are written to, so a path needs a sign of being a call.
    is_a_call = re.search(r"(\.\w+/[A-Z]|[.:]\w)\w*$", request.path) or re.match(
        "get|describe", last
    )
    return last if is_a_call and re.fullmatch(r"[A-Za-z_.]+(V\d)?", last) else ""


@once_for_each_text
def _is_a_reading_name(name: str) -> bool:
    if _KNOWN_READS.fullmatch(name):
        return True
    own = re.split(r"[./:]|^eth_", name)[-1]
    verb, *rest = _words(re.sub("^[Bb]atch", "", own)) or [""]
    if verb == "list" and rest and not any(word.endswith("s") for word in rest):
        return False  # listProduct puts it on sale.
    if verb == "read" and re.search("message|notification|mail|inbox|receipt", name, re.I):
        return False  # It marks them as read.
    if verb == "search" and not {"job", "jobs", "alerts"}.isdisjoint(rest):
        return False
    acts = _ACTING | _TAKING | {"set", "add", "update", "save", "mark"}
    return verb in _READING and acts.isdisjoint(rest)


def _is_a_listing(request: Request) -> bool:
    """/list_members may add one to a list, but not if it only says where to look."""
    if not re.search(r"/list([-_][a-z_-]+)?(/continue)?/?$", request.path):
        return False
    fields = (request.query | request.fields).keys()
    only_pages = all(each in _PAGING or each.startswith("include_") for each in fields)
    acts = not (_KEEPING | _TAKING | {"add"}).isdisjoint(_words(request.path))
    return bool(fields) and only_pages and not acts


def _fetches_a_token(request: Request, may_rotate: bool) -> bool:
    grant = as_text((request.query | request.fields).get("grant_type"))
    can_repeat = _REPEATABLE_GRANTS.fullmatch(grant) or (
        grant == "refresh_token" and not may_rotate
    )
    return bool(can_repeat and re.search("token|^o?auth2?$|^login$", _last_segment(request), re.I))


def _is_a_search(request: Request) -> bool:
    last, fields = _last_segment(request).lower(), request.query | request.fields
    if last in _SEARCH_ENGINES:
        return True
    of_what = re.search(r"/search[/_-]([a-z_-]+)/?$", request.path)
    if of_what and _OF_A_SEARCH.isdisjoint(_words(of_what[1])) and _ASKING & fields.keys():
        last = "search"
    if last not in _SEARCHES | _QUERIES:
        return False
    has_a_title = "name" in fields and not fields.keys().isdisjoint(_STATEMENT_FIELDS)
    heads = [word for name in fields for word in _words(name)[:1]]
    if request.key or has_a_title or not _KEEPING.isdisjoint([*_words(request.path), *heads]):
        return False
    if last in _SEARCHES:
        return not any(_PLAINLY_CHANGES.search(text) for _, text in texts_in(fields))
    given = [fields[name] for name in (*_STATEMENT_FIELDS, "body") if name in fields]
    if given and all(isinstance(each, str) and _only_selects(each) for each in given):
        return True
    # A question to /support/query, or one that comes with an address, may open a ticket.
    is_a_question = all(x in _ASKING and _QUESTION.fullmatch(as_text(fields[x])) for x in fields)
    if fields and is_a_question and _OF_KNOWLEDGE.issuperset(_words(request.path)):
        return True
    is_narrowed = not _NARROWING.isdisjoint(map(str.lower, fields))
    text = json.dumps(fields).replace("\\n", " ")
    return is_narrowed and not _CHANGES.search(text) and not re.search(r"\bselect\s", text, re.I)


def _only_selects(statement: str) -> bool:
    if len(statement) > _LONGEST_STATEMENT:
        return False
    text = without_literals(statement).strip().removesuffix(";")
    calls = {name.lower() for name in _CALLED.findall(text)}
    is_one_select = _SELECTS.match(text) and ";" not in text and not _CHANGES.search(text)
    return bool(is_one_select) and calls <= _HARMLESS_CALLS


def _is_a_graphql_query(body: JsonValue) -> bool:
    fields = body if isinstance(body, dict) else {"query": body}
    if not isinstance(document := fields.get("query"), str) or fields.keys() - _GRAPHQL_FIELDS:
        return False
    operations = [each for each in _definitions(document) if each[0] != "fragment"]
    chosen = [each for each in operations if each[1:2] == [fields.get("operationName")]]
    return {each[0] for each in chosen or operations} == {"query"}


def _definitions(document: str) -> Iterator[list[str]]:
    """The words before each outermost pair of braces."""
    depth = 0
    head: list[str] = []
    for token in _GRAPHQL_TOKEN.findall(document):
        if token == "{" and not depth:
            yield head or ["query"]
            head = []
        elif not depth and token.isidentifier():
            head.append(token)
        depth += (token in "{(") - (token in "})")
    if head or depth:
        yield ["unfinished"]
