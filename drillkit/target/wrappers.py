"""Sees through what only starts another program, such as the `sh -c` of a Compose command."""

import os
import re
import shlex
from collections.abc import Sequence

_SHELLS = ("sh", "ash", "bash", "dash")
_MORE_THAN_WORDS = re.compile(r"[;&|<>()`$*?\[{~#\n]")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


def unwrapped(command: Sequence[str]) -> list[str]:
    """A shell that may do anything more, or start other words the next time, is left as it is."""
    program, *words = command
    if (name := os.path.basename(program)) in _SHELLS and len(words) == 2 and words[0] == "-c":
        words = _plain_words(words[1].strip())
    elif name != "env":
        return [*command]
    while words and (words[0] == "exec" or _ASSIGNMENT.match(words[0])):
        del words[0]
    return unwrapped(words) if words and not words[0].startswith("-") else [*command]


def _plain_words(text: str) -> list[str]:
    try:
        return [] if _MORE_THAN_WORDS.search(text) else shlex.split(text)
    except ValueError:
        return []
