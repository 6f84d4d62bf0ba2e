"""Tells the lines of output that hold a result from logs and progress."""

import re
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.records.history import Life, Line

_LOGGED = re.compile(
    r"""(?: [^A-Za-z]++ | [A-Za-z][\w.]*+ (?!\ [A-Za-z]) ){0,8}  # a time or a name, but no sentence
        (?: (?:TRACE|DEBUG|INFO|WARN|WARNING) (?![\w]) | (?<=\[)(?:debug|info|warn) | level= )
    | \W? (?:\d{4}-\d\d-\d\d[T\ ])? \d\d:\d\d:\d\d""",
    re.VERBOSE,
)
_LEVELS = {"level", "levelname", "log_level", "lvl"}
_MESSAGES = {"msg", "message", "event"}
_OF_PROGRESS = {"step", "node", "stage", "phase", "progress"}
_PROGRESS = re.compile(r"(?i)\bprogress\b.*\d ?%")
_PREFIX = 100  # characters within which a log names its level
_FIRST_WORD = re.compile(r"(?<![\w-])[^\W\d_]{2,20}(?![\w-])")
_FIGURE = re.compile(r"\d+(?:\.\d+)?%?")


class Printed(NamedTuple):
    content: JsonValue
    is_result: bool
    """A resume must print it. It may rightly skip any other line, but not change its values."""

    @property
    def name(self) -> str:
        """For a text, what its place is called: its first word."""
        found = _FIRST_WORD.search(self.content) if isinstance(self.content, str) else None
        return found[0] if found else "text"


def lines_of(life: Life) -> list[Printed]:
    """Without the last line of JSON, which is compared as the output."""
    printed = life.printed[:-1] if life.result is not None else life.printed
    lines = [line for line in printed if line.when != "before" and not _is_logged(line)]
    # With no figure after it, even a step's own line may be all that the program has to say.
    endings = lines if life.result is None else []
    telling = next((x for x in reversed(endings) if _FIGURE.search(str(x.content))), None)

    def is_result(line: Line) -> bool:
        if isinstance(line.content, str) and life.result is not None:
            return False
        return line.when == "after" or (line.when is None and bool(endings) and line is endings[-1])

    return [Printed(x.content, is_result(x)) for x in lines if x.when != "during" or x is telling]


def wording_of(content: JsonValue, template: str) -> str:
    """What two lines share if they say the same about other values."""
    return str(sorted(content)) if isinstance(content, dict) else _FIGURE.sub("0", template)


def differ_only_in_counts(one: str, other: str, steps: int) -> bool:
    """Each process counts the steps that it has run from the start."""
    pairs = zip(_FIGURE.findall(one), _FIGURE.findall(other), strict=False)
    return all(
        x == y or all(z.endswith("%") or (z.isdigit() and int(z) <= steps + 1) for z in (x, y))
        for x, y in pairs
    )


def _is_logged(line: Line) -> bool:
    if isinstance(content := line.content, dict):
        is_progress = line.when != "after" and not _OF_PROGRESS.isdisjoint(content)
        return is_progress or not (_LEVELS.isdisjoint(content) or _MESSAGES.isdisjoint(content))
    start = content[:_PREFIX] if isinstance(content, str) else ""
    return bool(_LOGGED.match(start) or _PROGRESS.search(start))
