"""Tells the files that a run leaves on the side, and that may differ after any kill."""

import re
from pathlib import PurePosixPath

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


def kind_of(path: str, is_folder: bool) -> str | None:
    """By its own name, whatever folder it is in."""
    name = PurePosixPath(path).name
    for kind, pattern in (*(_FOLDERS if is_folder else _FILES).items(), *_OF_BOTH.items()):
        if re.fullmatch(pattern, name, re.IGNORECASE | re.DOTALL):
            return kind
    return None
