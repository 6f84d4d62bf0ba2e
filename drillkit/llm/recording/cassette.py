"""What upstreams have answered, in a file that can be committed."""

import codecs
import fcntl
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from pydantic import model_validator

from drillkit.common.errors import SetupError, too_new
from drillkit.llm.conversation import Answer
from drillkit.llm.recording.vectors import unpack
from drillkit.records.base import Record

FORMAT = 1
_HEADER = json.dumps({"format": FORMAT}).encode()
_CONFLICT_MARKERS = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")
_CONFLICT = "this cassette has a merge conflict; keep both sides and drop the markers"


class Key(NamedTuple):
    digest: str
    variant: int
    model: str
    """The name that is sent to the upstream."""
    parameters: str
    """A digest of what the scenario adds to the request. Empty if it adds nothing."""


class Refusal(Record):
    message: str
    code: str | None = None
    status: int


class Recording(Record):
    digest: str
    variant: int
    model: str
    parameters: str = ""
    excerpt: str = ""
    """For readers only."""
    answer: Answer | None = None
    refusal: Refusal | None = None
    vector: str | None = None

    @model_validator(mode="after")
    def _has_one_result(self) -> Self:
        if [self.answer, self.refusal, self.vector].count(None) != 2:
            raise ValueError("expected one of answer, refusal and vector")
        if self.vector is not None:
            unpack(self.vector)
        return self

    @property
    def key(self) -> Key:
        return Key(self.digest, self.variant, self.model, self.parameters)


class Cassette:
    def __init__(self, path: Path | None) -> None:
        """With no path, it lasts only as long as the drill."""
        self.path, self.added = path, 0
        self.recordings: dict[Key, Recording] = {}
        for recording in _read(path) if path else ():
            self.recordings.setdefault(recording.key, recording)

    def add(self, recordings: Sequence[Recording]) -> None:
        self.recordings.update((each.key, each) for each in recordings)
        if self.path is None:
            return
        values = (each.model_dump(exclude_defaults=True) for each in recordings)
        lines = "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # Another drill may be recording too.
            _make_ready(file)
            file.write(lines.encode(errors="backslashreplace"))
        self.added += len(recordings)


def _read(path: Path) -> list[Recording]:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return []
    except OSError as error:
        raise SetupError(f"{path}: cannot read this cassette: {error.strerror}") from None
    recordings, has_header = [], False
    for number, line in enumerate(_whole_lines(content).split(b"\n"), start=1):
        if not line.strip():
            continue
        try:
            if line.startswith(_CONFLICT_MARKERS):
                raise ValueError(_CONFLICT)
            if _is_header(value := _parse(line)):
                has_header = True
            elif has_header:
                recordings.append(_recording(value))
            else:
                raise ValueError(f"this is not a cassette, which starts with {_HEADER.decode()}")
        except ValueError as error:
            raise SetupError(f"{path}:{number}: {error}") from None
    return recordings


def _is_header(value: object) -> bool:
    if not isinstance(value, dict) or "format" not in value:
        return False
    if value["format"] != FORMAT:
        raise ValueError(too_new("this cassette", value["format"]))
    return True


def _recording(value: object) -> Recording:
    try:
        return Recording.model_validate(value)
    except ValueError:
        raise ValueError("this recording is damaged; delete the line to record it again") from None


def _parse(line: bytes) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _whole_lines(content: bytes) -> bytes:
    """Without the last line, if a killed drill left only the start of it."""
    content = content.removeprefix(codecs.BOM_UTF8)
    before, newline, last = content.rpartition(b"\n")
    could_be_ours = last.startswith(b"{") if before.strip() else _HEADER.startswith(last)
    return before + newline if could_be_ours and _parse(last) is None else content


def _make_ready(file: BinaryIO) -> None:
    """Leaves the file with a header, and at the start of a line."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 2, 0))
    if file.read() == b"}\n":
        return
    file.seek(0)
    content = file.read().removeprefix(codecs.BOM_UTF8)
    whole = _whole_lines(content)
    file.truncate(size - len(content) + len(whole))
    if whole and not whole.endswith(b"\n"):
        file.write(b"\n")
    if not whole.strip():
        file.write(_HEADER + b"\n")
