"""Tells the lines of output that hold a result from logs and progress."""

import re
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.records.history import Life, Line

_LOGGED = re.compile(
    r"(?:^|[\s\[|:])(?:TRACE|DEBUG|INFO|WARN|WARNING)(?:[\s\]|:]|$) | \[(?:debug|info|warn)",
    re.VERBOSE,
)
_LEVELS = {"level", "levelname", "log_level", "severity", "lvl"}
_MESSAGES = {"msg", "message", "event"}
_OF_PROGRESS = {"step", "node", "stage", "phase", "progress"}
_PREFIX = 60  # characters within which a log names its level


class Printed(NamedTuple):
    content: JsonValue
    is_result: bool
    """A resume must print it. It may rightly skip any other line, but not change its values."""


def lines_of(life: Life) -> list[Printed]:
    """Without the last line of JSON, which is compared as the output."""
    printed = life.printed[:-1] if life.result is not None else life.printed
    lines = [line for line in printed if line.when != "before" and not _is_logged(line)]

    def is_result(line: Line) -> bool:
        if isinstance(line.content, str) and life.result is not None:
            return False
        return line.when == "after" or (line.when is None and line is last)

    # With nothing after it, even a step's own line may be all that the program has to say.
    last = lines[-1] if lines and life.result is None else None
    return [Printed(x.content, is_result(x)) for x in lines if x.when != "during" or x is last]


def _is_logged(line: Line) -> bool:
    if isinstance(content := line.content, dict):
        is_progress = line.when != "after" and not _OF_PROGRESS.isdisjoint(content)
        return is_progress or not (_LEVELS.isdisjoint(content) or _MESSAGES.isdisjoint(content))
    return isinstance(content, str) and bool(_LOGGED.search(content[:_PREFIX]))
