"""What is kept of a life's output."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.common.errors import SetupError
from drillkit.common.limits import (
    MAX_OUTPUT_BYTES,
    MAX_PRINTED_BYTES,
    MAX_PRINTED_LINES,
    megabytes,
)
from drillkit.services.content import TooDeep, parse_json

STDOUT, STDERR = "stdout", "stderr"

_KEPT_CHARACTERS = 4000
_OPENERS = {b"}": b"\n{", b"]": b"\n["}
_KEY_BEGINS, _KEY_ENDS = b"-----BEGIN ", re.compile(rb"-----END[ A-Z]*PRIVATE KEY-----")


class Entry(NamedTuple):
    content: JsonValue
    last_line: str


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
    opener = _OPENERS.get(text[-1:], b"\n") if text[-2:-1] == b"\n" else b"\n"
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


def last_entries(file: Path) -> list[Entry]:
    """Whole lines and documents, or the rest of a secret would no longer be known for one."""
    tail = _tail(file, MAX_OUTPUT_BYTES)
    text = b"\n" * (len(tail) < MAX_OUTPUT_BYTES) + tail.rstrip()
    entries: list[Entry] = []
    end, floor = len(text), 0  # The last is kept whatever its size.
    while len(entries) < MAX_PRINTED_LINES and (start := text.rfind(b"\n", floor, end)) >= 0:
        if line := text[start + 1 : end].rstrip():
            if (start := _start_of_entry(text, line, floor, start)) < 0:
                break
            entries.append(Entry(_content(text[start + 1 : end]), line.decode(errors="replace")))
        end, floor = start, floor or max(0, start - MAX_PRINTED_BYTES)
    return entries[::-1]


def _start_of_entry(text: bytes, line: bytes, floor: int, start: int) -> int:
    """For the one that ends with `line`, which is at `start`. -1 for a key that has been cut."""
    if _KEY_ENDS.search(line) and _KEY_BEGINS not in line:
        return text.rfind(b"\n", floor, max(0, text.rfind(_KEY_BEGINS, floor, start)))
    opens = text.rfind(_OPENERS[line], floor, start + 1) if line in _OPENERS else -1
    is_json = opens >= 0 and not isinstance(_content(text[opens:start] + line), str)
    return opens if is_json else start


def _content(data: bytes) -> JsonValue:
    text = data.decode(errors="replace").rstrip()
    try:
        return parse_json(text) if text.lstrip().startswith(("{", "[")) else text
    except ValueError:
        return text


def _tail(file: Path, size: int) -> bytes:
    with file.open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - size))
        return stream.read(size)
