"""Paths as they are typed on Windows."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_AS_TYPED = str.maketrans(
    dict(zip("\a\b\t\n\v\f\r\x1b\x85", (f"\\{each}" for each in "abtnvfreN"), strict=True))
)
"""Between double quotes, YAML has read these as escapes."""
_A_PATH = re.compile(r"(?<![\w.~/\\-])(?:\$\{[\w-]+\.path\}|[\w.~/-]+)(?:\\+[\w.*/-]+)+")


def with_slashes(path: str) -> str:
    """For a value that can only be a path."""
    if (typed := path.translate(_AS_TYPED)) != path:
        raise ValueError(
            f"a backslash between double quotes is an escape; write {with_slashes(typed)}"
        )
    if re.match(r"[A-Za-z]:\\", path):
        raise ValueError(f"{path} is on a Windows drive; give it from the scenario's folder")
    return re.sub(r"\\+", "/", path)


def paths_in(text: str, folders: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """In a text that may hold anything, each that leads somewhere only with slashes, both ways."""

    def is_there(path: str) -> bool:
        return any(os.path.exists(folder / path) for folder in folders)

    for typed in dict.fromkeys(_A_PATH.findall(text) + _A_PATH.findall(text.translate(_AS_TYPED))):
        meant = with_slashes(typed)
        # A file that is still to be written has only its folder to show.
        parent = os.path.dirname(meant) if typed in text else ""
        has_a_folder = parent.startswith("$") or (parent.strip("./") and is_there(parent))
        if (has_a_folder or is_there(meant)) and not is_there(typed):
            yield typed, meant


def is_surely_a_path(word: str, folders: Sequence[Path]) -> bool:
    """It begins with a drive, with a service's path, with dots or with a folder that is there."""
    start = word.partition("\\")[0]
    is_there = any(os.path.isdir(folder / start) for folder in folders)
    return is_there or bool(re.match(r"[A-Za-z]:\\\w\w|\$\{[\w-]+\.path\}", word))
