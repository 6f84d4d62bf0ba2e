"""Writes text for a simple regular expression. The caller checks that it matches."""

import re
import string
from collections.abc import Callable
from re import _parser  # type: ignore[attr-defined]  # There is no public parser.
from typing import Any

from drillkit.llm.builtin.chooser import Chooser

_ALPHABETS = (string.ascii_lowercase, string.ascii_uppercase, string.digits, " -_.@/:+#$%,")
_CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s"}


def text_for(pattern: str, chooser: Chooser, repeats: int) -> str:
    """Each repetition is taken `repeats` times, or as near to that as it allows."""

    def write(nodes: Any, chooser: Chooser) -> str:
        return "".join(
            write_one(kind.name, detail, chooser.at(place))
            for place, (kind, detail) in enumerate(nodes)
        )

    def write_one(kind: str, detail: Any, chooser: Chooser) -> str:
        if kind.endswith("_REPEAT"):
            least, most, nodes = detail
            return "".join(
                write(nodes, chooser.at(n)) for n in range(min(max(least, repeats), most))
            )
        match kind:
            case "LITERAL":
                return chr(detail)
            case "SUBPATTERN":
                return write(detail[-1], chooser)
            case "BRANCH":
                return write(chooser.pick(detail[1]), chooser)
            case "IN":
                return chooser.pick(_members(detail))
            case "ANY" | "NOT_LITERAL":
                return chooser.pick([each for each in _ALPHABETS[0] if ord(each) != detail])
        return ""

    return write(_parser.parse(pattern), chooser)


def _members(items: Any) -> list[str]:
    """Those of one alphabet only, so that the text does not look like a random token."""
    parts: dict[str, Callable[[Any], str]] = {
        "NEGATE": lambda _: "^",
        "LITERAL": lambda code: re.escape(chr(code)),
        "RANGE": lambda ends: "-".join(re.escape(chr(code)) for code in ends),
        "CATEGORY": lambda category: _category(category.name),
    }
    written = "".join(parts[kind.name](detail) for kind, detail in items)
    found = (re.findall(f"[{written}]", alphabet) for alphabet in (*_ALPHABETS, written))
    return next(filter(None, found), [""])


def _category(name: str) -> str:
    escape = _CATEGORIES[name.rpartition("_")[2]]
    return escape.upper() if "_NOT_" in name else escape
