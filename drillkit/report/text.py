"""Keeps the target's text from acting in the places where it is shown."""

import re

_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#!$]|:(?=/|[\w+-]+:)|(?<=www)\.", re.IGNORECASE)


def printable(text: str) -> str:
    """With nothing that steers a terminal, turns text round, or is forbidden in XML."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def in_markdown(text: str) -> str:
    """For the middle of a line."""
    return _escaped(printable(" ".join(text.split())))


def advice_in_markdown(text: str) -> str:
    """Its `code` stays code."""
    parts = re.split("`([^`]+)`", printable(" ".join(text.split())))
    return "".join(f"`{x}`" if n % 2 else _escaped(x) for n, x in enumerate(parts))


def _escaped(text: str) -> str:
    """The unseen space keeps a host from notifying @someone, or linking to #1."""
    return re.sub(r"@|#(?=\d)", "\\g<0>\u200b", _MARKUP.sub(r"\\\g<0>", text))


def fenced(text: str) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}text\n{printable(text)}\n{fence}"


def in_a_spreadsheet(value: object) -> object:
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
