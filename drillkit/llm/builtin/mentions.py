"""Values that a conversation, or a field's description, gives for that field."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import JsonValue

from drillkit.llm.builtin.wording import words_of
from drillkit.llm.conversation import Json, Message

_MOST_TEXTS, _LONGEST_TEXT, _MOST_VALUES = 20, 20_000, 4
_LONGEST_REQUEST = 300
_DATE = r"\b(\d{4}-\d\d-\d\d)(?!\d)"
_NO_TICKER = (
    "I|A|AI|AM|PM|US|USA|UK|EU|OK|ID|CEO|API|URL|JSON|HTML|PDF|USD|EUR|GBP|UTC|BUY|SELL|HOLD|NOT"
    "|AND|OR|THE|FINAL|NOTE|MUST|ONLY|ETF|IPO"
)
_TICKER = rf"(?<![\w.-])\$?(?!(?:{_NO_TICKER})\b)([A-Z]{{2,5}}(?:[.-][A-Z]{{1,3}})?)(?![\w-])"
_PLACE = r"([A-Z][^\W\d_]+(?: [A-Z][^\W\d_]+)?)"
_LOOKS = {
    word: re.compile(pattern)
    for words, pattern in {
        "ticker symbol": _TICKER,
        "email to cc bcc recipient sender attendee": r"(?<![\w.+-])([\w.+-]+@[\w-]+(?:\.[\w-]+)+)",
        "url uri link website": r"(https?://[^\s\"'<>)\]]*[^\s\"'<>)\].,;:])",
        "date day deadline": _DATE,
        "phone": r"(\+\d[\d ()-]{6,}\d)",
        "currency": r"\b(USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR)\b",
        "city location": rf"\b(?:in|at|near) {_PLACE}",
        "destination": rf"\bto {_PLACE}",
        "origin": rf"\bfrom {_PLACE}",
        "amount price total": r"[$€£] ?(\d+(?:\.\d+)?)(?![.,]?\d)",
        "expression": r"(?<!\d)(\d+(?: ?[+*/] ?\d+| - \d+)+)",
    }.items()
    for word in words.split()
}
_ASKING = frozenset(("query", "question", "topic", "search", "task", "request"))
_OF_A_REFERENCE = frozenset(("id", "number", "no", "ref", "reference", "code"))
_LIKE_AN_ID = r"[\w-]*\d|(?:\w+[-_])?[a-f]{6,}\b|(?=[\w-]{6})(?-i:[\w-]+[A-Z])"
_BEFORE_EXAMPLES = re.compile(
    r"\b(?:e\.g\.|i\.e\.|for example|for instance|such as|examples?:|one of|either)[,:]? *(.+)",
    re.I,
)
_QUOTED = re.compile(r"""(?<!\w)(['"`])([^'"`\n]{1,60})\1""")
_STRING_OR_NUMBER = r'("(?:[^"\\\n]|\\.){1,200}"|-?\d+(?:\.\d+)?(?=\s*[,}\n]))'


class Mentions:
    def __init__(self, messages: Sequence[Message] = ()) -> None:
        self._messages = messages

    def of(self, name: str, schema: Json, about: str = "") -> list[JsonValue]:
        """Best first. They are picked by their place, so that a new id does not change the pick.

        `about` is the description of the tool, which often describes its arguments too.
        """
        words = words_of(name)
        description = schema.get("description") or _line_about(name, about)
        found = [*self._labelled(words), *self._by_look(words, schema, description)]
        found += [*_examples(schema, description), *self._request(words)]
        if schema.get("type") in ("integer", "number"):
            found = [x for each in found for x in _as_number(each)]
        return [x for at, x in enumerate(found[:_MOST_VALUES]) if x not in found[:at]]

    @functools.cached_property
    def _texts(self) -> list[str]:
        """What the user wrote, then what tools gave, then the instructions; the newest first."""
        by_role = (
            [x.text[:_LONGEST_TEXT] for x in self._messages[::-1] if x.role == role][:_MOST_TEXTS]
            for role in ("user", "tool", "system")
        )
        return [text for texts in by_role for text in texts]

    def _labelled(self, words: list[str]) -> Iterator[JsonValue]:
        """For `order_id`: `"orderId": "A-17"`, `order id: A-17`, and `order #A-17`."""
        if not words:
            return
        label = "[ _-]?".join(words)
        thing = "[ _-]?".join(words[:-1] if words[1:] and words[-1] in _OF_A_REFERENCE else words)
        in_json = re.compile(rf'"{label}" *: *{_STRING_OR_NUMBER}', re.I)
        # In prose, only a digit tells a value from the next word; but a random id may have none.
        sign = _LIKE_AN_ID if words[-1] in _OF_A_REFERENCE else r"[\w-]*\d"
        in_prose = re.compile(
            rf"\b(?:{label}|{thing})(?: is|:| ?=)? +#?((?={sign})\w[\w-]*(?:\.\d+)?)(?![\w@:/-])",
            re.I,
        )
        for text in self._texts:
            for found in in_json.findall(text):
                with contextlib.suppress(ValueError):
                    yield json.loads(found)
            yield from in_prose.findall(text) if words[-1] not in ("to", "at", "in", "a") else ()

    def _by_look(self, words: list[str], schema: Json, description: str) -> Iterator[JsonValue]:
        named = [word.removesuffix("s") for word in words if word not in ("address", "number")]
        described = [x for x in words_of(description)[:6] if x in ("ticker", "email", "url")]
        hints = [schema.get("format"), *named[-1:], *described]
        hints += ["date"] * ("yyyy-mm-dd" in description.lower() or named[:1] == ["date"])
        if look := next((_LOOKS[x] for x in hints if x in _LOOKS), None):
            yield from (found for text in self._texts for found in look.findall(text))

    def _request(self, words: list[str]) -> Iterator[JsonValue]:
        """A search is for what the user asked, unless that is a whole prompt."""
        said = next((x.text.strip() for x in self._messages[::-1] if x.role == "user"), "")
        is_short = 0 < len(said) <= _LONGEST_REQUEST and "\n" not in said
        yield from [said] * (is_short and not _ASKING.isdisjoint(words[-1:]))


def _line_about(name: str, docstring: str) -> str:
    found = re.search(rf"^[ \t*-]*{re.escape(name)}(?: \(.*?\))?: (.+)", docstring, re.M)
    return found[1] if found else ""


def _examples(schema: Json, description: str) -> Iterator[Any]:
    given = schema.get("examples")
    yield from given if isinstance(given, list) else ()
    if found := _BEFORE_EXAMPLES.search(description):
        quoted = [text for _, text in _QUOTED.findall(found[1])]
        listed = re.split(r", (?:or )?| or ", re.split(r"\. |\.$|\)", found[1])[0])
        yield from quoted or (x for x in listed if x and " " not in x and x != "etc")
    if schema.get("default") not in (None, ""):
        yield schema["default"]


def _as_number(value: JsonValue) -> list[JsonValue]:
    if isinstance(value, str) and re.fullmatch(r"-?(0|[1-9]\d{0,17})(\.\d+)?", value):
        return [json.loads(value)]
    return [value] * (type(value) in (int, float))
