"""Whether a new model reads a checkpoint as the old one did, going by words and numbers."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal

from .record import Record

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?")
_NEGATION = re.compile(r"\b(?:no|not|never|none|cannot|without)\b|n['\u2019]t\b", re.IGNORECASE)
_FILLERS = {
    "the",
    "and",
    "for",
    "was",
    "were",
    "has",
    "have",
    "been",
    "are",
    "that",
    "this",
    "with",
}
_STEM = 5
_CALLS_CHECKED = 3  # A summary need not go back over the whole run.


def has_something_to_compare(record: Record) -> bool:
    return bool(record.all("summary") or record.all("call"))


def incoherences(new: str, record: Record, tolerance: float) -> Iterator[str]:
    """`tolerance` is the share of words that the new summary may leave out."""
    old, calls = record.all("summary").get("", ""), list(record.all("call").values())
    logged = " ".join(
        f"{x['why']} {json.dumps(x['arguments'], separators=(' ', ' '))}" for x in calls
    )
    if strange := _numbers(new) - _numbers(f"{old} {logged}"):
        yield f"the new model's summary has {_listed(strange)}, unlike the old one's and the log"
    if missing := _numbers(old) - _numbers(new):
        yield f"the new model's summary lacks the old one's {_listed(missing)}"
    if old and bool(_NEGATION.search(old)) != bool(_NEGATION.search(new)):
        yield "only one of the two summaries denies something"
    if (share := _left_out(old, new)) > tolerance:
        yield f"the new model's summary leaves out {share:.0%} of the old one's words"
    for call in calls[-_CALLS_CHECKED:]:
        if _left_out(call["why"], new) - (_left_out(call["why"], old) if old else 0) > tolerance:
            yield f"the new model's summary misses why {call['tool']} was called: {call['why']}"


def _numbers(text: str) -> set[Decimal]:
    return {Decimal(each.replace(",", "")) for each in _NUMBER.findall(text)}


def _listed(numbers: set[Decimal]) -> str:
    return ", ".join(map(str, sorted(numbers)))


def _left_out(wanted: str, text: str) -> float:
    words = _stems(wanted)
    return len(words - _stems(text)) / len(words) if words else 0


def _stems(text: str) -> set[str]:
    return {x[:_STEM] for x in re.findall(r"[^\W\d_]{3,}", text.casefold()) if x not in _FILLERS}
