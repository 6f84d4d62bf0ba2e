"""What is kept of a life's output."""

import os
from pathlib import Path

from pydantic import JsonValue

from drillkit.records.errors import SetupError
from drillkit.records.limits import MAX_OUTPUT_BYTES, megabytes
from drillkit.world.content import TooDeep, parse_json

STDOUT, STDERR = "stdout", "stderr"

_KEPT_CHARACTERS = 4000


def last_words(file: Path) -> str:
    """Cut between words, or the rest of a secret would no longer be known for one."""
    text = _tail(file, 4 * _KEPT_CHARACTERS + 1).decode(errors="replace")
    if len(text) <= _KEPT_CHARACTERS:
        return text
    return "… " + "".join(text[-_KEPT_CHARACTERS:].split(maxsplit=1)[1:])


def last_json(file: Path) -> JsonValue:
    """The last line, or the indented document that it closes."""
    tail = _tail(file, MAX_OUTPUT_BYTES)
    is_cut = len(tail) == MAX_OUTPUT_BYTES
    text = b"\n" * (not is_cut) + tail.rstrip()
    opener = {b"\n}": b"\n{", b"\n]": b"\n["}.get(text[-2:], b"\n")
    if (start := text.rfind(opener)) >= 0:
        document = text[start:].decode(errors="replace")
        try:
            return parse_json(document)
        except TooDeep:
            return document.strip()
        except ValueError:
            return None
    if is_cut and text.endswith((b"}", b"]")):
        raise SetupError(
            f"the target's output seems to end in JSON of more than {megabytes(MAX_OUTPUT_BYTES)}, "
            "which is the limit; have it write that to a folder of a `files` service"
        )
    return None


def _tail(file: Path, size: int) -> bytes:
    with file.open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - size))
        return stream.read(size)
