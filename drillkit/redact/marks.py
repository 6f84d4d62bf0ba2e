"""What stands in the place of a secret, or of its hash."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping

from drillkit.common.digests import ALGORITHMS
from drillkit.redact.encodings import Edit, readings, rewritten
from drillkit.redact.walk import changed, in_texts, kept

_ID = re.compile(r"(?<=redacted )a1[0-9a-f]{12}(?=\])")
MARK = re.compile(rf"\[(?:redacted|{'|'.join(ALGORITHMS)})\b")
_SHORT = 12
_WITHOUT_MARKS = dict.fromkeys(("Attempt.digests", "Life.points", "Life.traits"), kept)
_RUNS = (
    (re.compile(r"[0-9a-fA-F]{32,}"), (128, 64, 40, 32), str.lower),
    (re.compile(r"([\w+/-]{22,})=*", re.ASCII), (86, 43, 27, 22), str),
)


def mark(digest: str) -> str:
    return f"[redacted a1{digest[:12]}]"  # With a letter and a digit, it reads as an id.


def form_of(secret: str) -> str:
    """So that a token which turns into a message is not just another id. Chance in a random
    token must not change this, which rules out its letters and its exact length."""
    return "[words]" if " " in secret else "[short]" if len(secret) < _SHORT else ""


class Hashes:
    """The hash of a weak secret gives it away, and that of a token is a link to it."""

    def __init__(self, marks: Mapping[str, str]) -> None:
        """`marks` are by secret."""
        self._marks: dict[str, str] = {}
        for secret, its_mark in marks.items():
            for name in ALGORITHMS:
                data = secret.encode(errors="replace")
                digest = hashlib.new(name, data, usedforsecurity=False).digest()
                encoded = (base64.b64encode(digest), base64.urlsafe_b64encode(digest))
                written = [digest.hex(), *(each.decode().rstrip("=") for each in encoded)]
                self._marks |= dict.fromkeys(written, f"[{name} of {its_mark[1:]}")

    def find(self, text: str) -> Iterator[Edit]:
        for pattern, lengths, plain in _RUNS if self._marks else ():
            for run in pattern.finditer(text):
                start, end = run.span(run.lastindex or 0)
                for length in (each for each in lengths if each <= end - start):
                    if new := self._marks.get(plain(text[end - length : end])):
                        yield Edit(end - length, run.end(), new)
                    elif new := self._marks.get(plain(text[start : start + length])):
                        yield Edit(start, start + length, new)


def ids_in(value: object) -> list[str]:
    """Of the marks in a record or in JSON, each once and in their order."""
    found: list[str] = []

    def note(text: str) -> str:
        for each in readings(text):
            found.extend(_ID.findall(each))
        return text

    changed(value, in_texts(note), _WITHOUT_MARKS)
    return list(dict.fromkeys(found))


def with_other_ids(text: str, others: Mapping[str, str]) -> str:
    def find(text: str) -> list[Edit]:
        return [Edit(*x.span(), others[x[0]]) for x in _ID.finditer(text) if x[0] in others]

    return rewritten(text, find)
