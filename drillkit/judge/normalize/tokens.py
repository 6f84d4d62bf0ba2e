"""Cuts a text into the tokens that may be ids."""

import itertools
import re
from collections.abc import Iterable, Iterator

from drillkit.common.tokens import UUID

_BASE64 = "[A-Za-z0-9+/]"
# One token each, whatever punctuation chance puts into them: a UUID, and padded base64.
WHOLE = re.compile(
    rf"""( {UUID.pattern[1:-1]}
    | (?<!{_BASE64}) (?:{_BASE64}{{4}}){{5,31}} {_BASE64}{{2}} (?:{_BASE64}=|==) (?![\w=]) )""",
    re.VERBOSE,
)
# A decimal fraction is a word of its own, and never an id.
WORD = re.compile(r"((?<=\d)\.\d+(?![A-Za-z0-9])|[A-Za-z0-9_-]+)")
PIECE = re.compile(r"([A-Za-z0-9]+)")
_STRETCH = re.compile(r".{1,65536}\S*", re.DOTALL)


def cut(pattern: re.Pattern[str], text: str) -> Iterator[tuple[str, bool]]:
    """Each stretch of the text, and whether the pattern matched it."""
    return zip(pattern.split(text), itertools.cycle((False, True)))


def words_of(text: str) -> list[str]:
    return [word for word in WORD.findall(WHOLE.sub(" ", text)) if word[0] != "."]


def tokens_of(text: str) -> Iterator[str]:
    yield from WHOLE.findall(text)
    yield from words_of(text)
    yield from PIECE.findall(text)


def tokens_in(texts: Iterable[str]) -> frozenset[str]:
    """No token has a space in it, so texts can be joined at one and cut at any."""
    words: list[str] = []
    others: list[str] = []
    for text in texts:
        (words if text.isascii() and text.isalnum() else others).append(text)
    # Each word of a long text, as a string of its own, would take many times the text's memory.
    distinct = {x for each in _STRETCH.finditer(" ".join(others)) for x in each[0].split()}
    return frozenset(words).union(tokens_of(" ".join(distinct)))
