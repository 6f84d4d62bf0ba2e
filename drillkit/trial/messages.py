"""Reads the lines that a probe appends to its journal. The target can write anything there."""

import functools
import json
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from drillkit.common.limits import MAX_DEPTH, MAX_MESSAGE_BYTES, megabytes
from drillkit.records.source import SourceLine, Stack
from drillkit.services.content import TooDeep, parse_json

DAMAGED = "its journal is damaged"

_PIECE_BYTES = 1 << 20
_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_FRAMES = 8
_FRAMES, _TEXTS = TypeAdapter(list[tuple[str, int]]), TypeAdapter(list[str])


class Message(NamedTuple):
    event: str
    at: float
    facts: dict[str, Any]
    size: int


class Messages:
    def __init__(self, file: Path, complain: Callable[[str], None]) -> None:
        file.touch()
        self._file, self._complain = file.open("rb"), complain
        self._line = bytearray()
        self.count = 0
        """Of the lines that have been read, sound or not."""

    def close(self) -> None:
        self._file.close()

    @property
    def is_cut_short(self) -> bool:
        return bool(self._line)

    def new(self, has_enough: Callable[[], object]) -> Iterator[Message]:
        if self._file.closed:  # Its process has gone, but may still be asked what it had sent.
            return
        while not has_enough() and (piece := self._file.readline(_PIECE_BYTES)):
            if len(self._line) <= MAX_MESSAGE_BYTES:
                self._line += piece
            if piece.endswith(b"\n"):
                line, self._line = self._line, bytearray()
                self.count += 1
                if isinstance(message := _read(line), str):
                    self._complain(message)
                else:
                    yield message


def source_in(facts: dict[str, Any]) -> Stack:
    """Raises ValueError. A report shows these lines, so none may lie outside the user's folder."""
    return _stack(tuple(_FRAMES.validate_python(facts.get("source", []))[:_MOST_FRAMES]))


@functools.lru_cache(1 << 10)
def _stack(frames: tuple[tuple[str, int], ...]) -> Stack:
    if any({"", ".."} & {*file.split("/")} or "\0" in file for file, _ in frames):
        raise ValueError(frames)
    return tuple(SourceLine(file=file, line=line) for file, line in frames if 0 < line < 2**31)


def texts_in(value: object) -> list[str]:
    """Raises ValueError."""
    return _TEXTS.validate_python(value)


def _read(line: bytearray) -> Message | str:
    """The message, or what is wrong with it."""
    if len(line) > MAX_MESSAGE_BYTES:
        return f"a state or a call is larger than {megabytes(MAX_MESSAGE_BYTES)}"
    try:
        facts = _parse(line.decode())
    except TooDeep:
        return f"a state or a call is nested more than {MAX_DEPTH} levels deep"
    except ValueError:
        return DAMAGED
    match facts:
        case {"event": str(event), "at": float(at)} if math.isfinite(at):
            return Message(event, at, facts, len(line))
    return DAMAGED


def _parse(line: str) -> Any:
    """Half of a surrogate pair cannot be stored, so it is spelled out, as redaction does."""
    facts = parse_json(line)
    if "\\ud" not in line and "\\uD" not in line:
        return facts
    text = json.dumps(facts, ensure_ascii=False)
    return parse_json(_SURROGATE.sub(lambda half: f"\\\\u{ord(half[0]):x}", text))
