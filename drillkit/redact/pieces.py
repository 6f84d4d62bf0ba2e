"""Cuts a secret into pieces, so that what is constant in it can be told from what is random.

A cut is made only where chance would not make one, or two random tokens would differ in their
number of pieces. So `-`, `_`, `+` and `/` alone are no reason to cut.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from drillkit.common.tokens import UUID
from drillkit.redact.encodings import text_in

TIME = re.compile(
    r"20\d\d-?[01]\d-?[0-3]\d[T _-]?[0-2]\d[:-]?[0-5]\d[:-]?[0-5]\d(?:\.\d+)?Z?"
    r"|[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?"
)
_ID = re.compile(rf"{UUID.pattern[1:-1]}|[0-9a-f]{{8,}}|[0-9A-F]{{8,}}|[0-9A-Z]{{26}}")
_ID_OR_TIME = re.compile(rf"(?<![A-Za-z0-9])({TIME.pattern}|{_ID.pattern})(?![A-Za-z0-9])")
# A signature or a random end, with the time of signing as itsdangerous and Django write it.
_WITH_A_TAIL = re.compile(r"([\w+/=.:|-]+?[.:|])((?:[\w-]{6}[.:])?[\w+/-]{20,}=*)")
_RUN = re.compile(r"([\w+/-]{22,}=*)", re.ASCII)
_AFTER_A_PREFIX = re.compile(r"^|(?<=[/_-])")
_BETWEEN_FIELDS = re.compile(r"""[\s"',:;|&=]+""")
_LONGEST, _LONGEST_PREFIX, _SHORTEST_LINK = 8000, 40, 16


def pieces_of(secret: str) -> list[str]:
    """Empty for one that is all of a piece."""
    if len(secret) > _LONGEST:
        return []
    found = _WITH_A_TAIL.fullmatch(plain := unquote(secret))
    pieces = [x for part in (found.groups() if found else [plain]) for x in _cut(part) if x]
    return pieces if pieces[1:] else []


def ids_within(secret: str) -> list[str]:
    """The pieces that are the same thing wherever else they stand, unlike `acme` or `500`."""
    long = (each for each in pieces_of(secret) if len(each) >= _SHORTEST_LINK)
    return [each for each in long if _ID.fullmatch(each) and not each.isdigit()]


def _cut(text: str) -> Iterator[str]:
    done = 0
    for run in _RUN.finditer(text):
        for prefix in _AFTER_A_PREFIX.finditer(run[0][:_LONGEST_PREFIX]):
            if opened := text_in(run[0][prefix.end() :]):
                yield from _ID_OR_TIME.split(text[done : run.start() + prefix.end()])
                yield from _fields(opened[:_LONGEST])
                done = run.end()
                break
    yield from _ID_OR_TIME.split(text[done:])


def _fields(opened: str) -> Iterator[str]:
    """What was encoded is no random token, so its punctuation is there by design."""
    for piece in _cut(opened):
        yield from [piece] if TIME.fullmatch(piece) else _BETWEEN_FIELDS.split(piece)
