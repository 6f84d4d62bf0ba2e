"""What the built-in stand-in says, and what it makes of the names in a schema."""

import re

from drillkit.llm.builtin.chooser import Chooser


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FINISHING = _set("done finish finished final end stop exit terminate complete completed")
HANDING_IN = FINISHING | _set("submit respond response answer")
APPROVING = _set(
    "yes true ok pass passed approve approved accept accepted sufficient relevant valid correct "
    "good safe success satisfied grounded useful"
)
GOING_ON = _set(
    "need needs require requires more continue retry again revise revision rewrite clarify "
    "clarification missing error errors failed incomplete insufficient invalid unsafe"
)
DECLINING = _set("ignore ignored skip reject rejected deny denied discard spam none cancel")
GRADING = _set("score rating grade confidence quality relevance")
COUNTING = _set("cents amount count quantity limit max min num days hours minutes seconds size")
_NEGATING = _set("no not non")

_SENTENCE = (
    ("Our", "This", "That", "Your", "Their"),
    ("careful", "brief", "recent", "second", "plain", "early", "joint", "usual", "latest"),
    ("review", "summary", "reading", "survey", "account", "outline", "study", "report"),
    ("covers", "explains", "supports", "describes", "follows", "confirms", "mentions"),
    ("the",),
    ("main", "open", "wider", "central", "present", "original", "general", "known"),
    ("question", "request", "matter", "points", "details", "subject", "case", "topic"),
    ("clearly.", "fairly.", "closely.", "briefly.", "well.", "throughout.", "simply."),
)
_EMAILS = ("alex@example.com", "robin@example.com", "sam@example.com")
_URLS = ("https://example.com/guide", "https://example.com/news", "https://example.com/help")
_DATES = ("2020-01-15", "2020-02-17", "2020-03-16")
FORMATS = {
    "email": _EMAILS,
    "uri": _URLS,
    "url": _URLS,
    "uri-reference": _URLS,
    "date": _DATES,
    "date-time": tuple(f"{day}T10:00:00Z" for day in _DATES),
    "time": ("10:00:00Z", "11:00:00Z", "14:00:00Z"),
    "duration": ("PT1H", "PT2H", "P1D"),
    "uuid": tuple(f"00000000-0000-4000-8000-00000000000{last}" for last in "123"),
    "hostname": ("example.com", "example.org", "example.net"),
    "ipv4": ("192.0.2.1", "192.0.2.2", "192.0.2.3"),
    "ipv6": ("2001:db8::1", "2001:db8::2", "2001:db8::3"),
}
_BY_LAST_WORD = {
    word: values
    for words, values in {
        "email to cc bcc recipient sender attendee": _EMAILS,
        "url uri link website": _URLS,
        "date day deadline": _DATES,
        "time timestamp datetime at": FORMATS["date-time"],
        "path file filename": ("notes.txt", "summary.txt", "report.txt"),
        "id key ref reference sku code": ("alpha", "bravo", "delta", "kilo", "tango"),
        "name author customer user owner": ("Alex Morgan", "Robin Hale", "Sam Carter"),
        "city location destination origin": ("Lisbon", "Oslo", "Vienna", "Toronto"),
        "ticker symbol": ("AAPL", "MSFT", "NVDA"),
        "country": ("Portugal", "Norway", "Canada"),
        "currency": ("USD", "EUR", "GBP"),
        "language lang locale": ("en", "de", "fr"),
        "phone": ("+1 202 555 0101", "+1 202 555 0102", "+1 202 555 0103"),
        "expression": ("2 + 3", "4 * 5", "9 - 2"),
        "tag label category keyword": ("general", "billing", "delivery", "support"),
    }.items()
    for word in words.split()
}


def words_of(name: object) -> list[str]:
    """Of snake_case, camelCase or prose."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))]


def suggests(name: object, like: frozenset[str]) -> bool:
    words = words_of(name)
    return not like.isdisjoint(words) and _NEGATING.isdisjoint(words)


def sentence(chooser: Chooser) -> str:
    return " ".join(chooser.at(place).pick(words) for place, words in enumerate(_SENTENCE))


def strings_named(name: str) -> tuple[str, ...]:
    """Nothing, where the name calls for free text."""
    words = [word for word in words_of(name) if word not in ("address", "addresses", "number")]
    last = words[-1] if words else ""
    return _BY_LAST_WORD.get(last) or _BY_LAST_WORD.get(last.removesuffix("s"), ())
