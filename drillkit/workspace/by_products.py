"""Tells the files that a run leaves on the side, and that may differ after any kill."""

import json
import re
from collections.abc import Collection
from pathlib import PurePosixPath

from pydantic import JsonValue

from drillkit.services.content import content_of

A_LOG, A_CACHE, CHECKPOINTS, A_TOOLS = "a log", "a cache", "checkpoints", "a tool's own"
TEMPORARY = "temporary"

_OF_BOTH = {
    A_CACHE: r"(.*[._-])?(py)?caches?([._-].*)?",
    TEMPORARY: r"\.?te?mp|\.?tmp[\w-]{6,}|(.*\.)(te?mp|lock|lck)([._-].*)?|\.?locks?",
}
_FOLDERS = {
    A_LOG: r"(.*[._-])?logs?",
    CHECKPOINTS: r"(.*[._-])?checkpoints?|\.langgraph_api",
    A_TOOLS: r"\.git|\.hg|\.svn|\.?venv|node_modules|site-packages|.*\.egg-info",
}
_FILES = {
    A_LOG: r".*\.log([._-].*)?|logs?(\.\w+)?|nohup\.out",
    A_CACHE: r".*\.py[co]|\.coverage(\..*)?",
    TEMPORARY: r"(.*\.)?pid|.*\.(part|partial|swp)|.*~|\.?te?mp[._-].*|.*-(wal|shm|journal)",
}

_LEVEL_FIELDS = {"level", "levelname", "level_name", "loglevel", "log_level", "lvl", "severity"}
_MESSAGE_FIELDS = {"msg", "message", "event", "text", "line"}
_LEVEL = r"(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL|FATAL)\b"
_TIME = r"(\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d([.,]\d{3,})?(Z|[+-]\d\d:?\d\d)?|\d{10}\.\d+"
_WITH_A_LEVEL = re.compile(rf"(\[?({_TIME})\W+([\w.]+\W+)?)?\[?((?i:\[{_LEVEL})|{_LEVEL})")
# A comma, a tab or a bar after the time makes it a column.
_WITH_A_TIME = re.compile(rf"\[?({_TIME})\]?:? +(- )?[A-Za-z\[]")
_OF_A_TRACEBACK = re.compile(r"\s|$|Traceback |[\w.]+(Error|Exception)\b")
_A_RECORD = re.compile(r"ledger|audit|journal|\.[ct]sv$", re.IGNORECASE)
_OF_LOGS = re.compile(r"(.*_)?(logs?|logging|traces?)(_.*)?", re.IGNORECASE)
_LABELS_A_CHECKPOINT = re.compile(
    r"(.*_)?(id|uuid|key|at|ts|time|timestamp|created|updated|seq|step|index|position|version)"
    r"|thread|session|conversation",
    re.IGNORECASE,
)


def kind_of(path: str, is_folder: bool) -> str | None:
    """By its own name, whatever folder it is in."""
    name = PurePosixPath(path).name
    for kind, pattern in (*(_FOLDERS if is_folder else _FILES).items(), *_OF_BOTH.items()):
        if re.fullmatch(pattern, name, re.IGNORECASE | re.DOTALL):
            return kind
    return None


def holds_a_log(path: str, content: JsonValue) -> bool:
    """By its lines, whatever its name."""
    name = PurePosixPath(path).name
    lines = content.get("lines") if isinstance(content, dict) else None
    if not isinstance(lines, list):  # One line of JSON is read as the whole file.
        lines = [] if name.endswith(".json") else [content]
    own = [x for x in lines if not (isinstance(x, str) and _OF_A_TRACEBACK.match(x))]
    return bool(own) and all(_is_logged(each, name) for each in own)


def is_a_table_of_logs(name: str, columns: Collection[str]) -> bool:
    """An `audit_log` with no level is a record of what was done, and `alerts` are effects."""
    names = {each.lower() for each in columns}
    if name.lower() in ("log", "logs") and names & _MESSAGE_FIELDS:
        return True
    return bool(_OF_LOGS.fullmatch(name) and names & _LEVEL_FIELDS)


def without_checkpoints(content: JsonValue, signs: Collection[str]) -> JsonValue:
    """What the program keeps beside them. None where that only names, dates or numbers them."""
    if isinstance(content, str) and content.startswith(("{", "[")):  # JSON within JSON
        inner = content_of(content.encode(errors="replace"))
        rest = inner if isinstance(inner, str) else without_checkpoints(inner, signs)
        return content if rest == inner else rest
    if _is_a_checkpoint(content, signs):
        return None
    if isinstance(content, list):
        items = [(each, without_checkpoints(each, signs)) for each in content]
        kept = [rest for each, rest in items if rest is not None or each is None]
        return kept if kept or not content else None
    if isinstance(content, dict):
        fields = {name: without_checkpoints(each, signs) for name, each in content.items()}
        if fields != content:
            own = {x: y for x, y in fields.items() if y is not None or content[x] is None}
            return None if all(map(_LABELS_A_CHECKPOINT.fullmatch, own)) else own
    return content


def _is_a_checkpoint(value: JsonValue, signs: Collection[str]) -> bool:
    """By its own fields, or for a message by those of its parts."""
    if not isinstance(value, dict):
        return False
    parts = value.get("parts")
    if isinstance(parts, list) and any(_is_a_checkpoint(each, signs) for each in parts):
        return True
    own = json.dumps({name: None if _is_nested(each) else each for name, each in value.items()})
    return any(sign in own for sign in signs)


def _is_nested(value: JsonValue) -> bool:
    return isinstance(value, dict | list) or str(value).startswith(("{", "["))


def _is_logged(line: JsonValue, file: str) -> bool:
    if isinstance(line, dict):
        levels = (str(value).upper() for name, value in line.items() if name in _LEVEL_FIELDS)
        return bool(line.keys() & _MESSAGE_FIELDS) and any(re.fullmatch(_LEVEL, x) for x in levels)
    if not isinstance(line, str):
        return False
    return bool(
        _WITH_A_LEVEL.match(line) or (_WITH_A_TIME.match(line) and not _A_RECORD.search(file))
    )
