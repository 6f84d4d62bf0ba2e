"""Paths: the ways through a pipeline that one drill follows."""

import contextlib
import hashlib
import json
from typing import Literal

from pydantic import JsonValue

from drillkit.records.base import Record

CALL, NO_CALL = "call", "none"
"""What the choice of tools is called in a key, and its option of calling none."""

_ON = " on "
_NO_INPUT = "path"


class RunPath(Record):
    """An input, and where the answers that a run gets depart from the usual ones."""

    input: str = ""
    """Its name under `inputs:`."""
    steering: tuple[str, ...] = ()
    """Each reads KEY=OPTION, with the key of a decision."""

    @property
    def choices(self) -> dict[str, str]:
        return {key: option for key, _, option in (x.partition("=") for x in self.steering)}

    @property
    def name(self) -> str:
        """The same in every drill. Empty for the only input, unsteered."""
        if not self.steering:
            return self.input
        digest = hashlib.sha256(ascii(sorted(self.steering)).encode()).hexdigest()
        return f"{self.input or _NO_INPUT}~{digest[:8]}"

    def with_choice(self, key: str, option: str) -> "RunPath":
        choices = self.choices | {key: option}
        return RunPath(input=self.input, steering=tuple(f"{x}={y}" for x, y in choices.items()))


class Decision(Record):
    """A place where the built-in model, or an approval, could have answered otherwise."""

    key: str
    narrow_key: str
    """For this very question, where a choice that held for every round would never end a loop."""
    node: str
    """Its path through subgraphs."""
    kind: Literal["call", "choice", "shape", "text", "number", "approval"]
    """A `shape` is a part left empty, or a list's length. For `text` and `number`, only the
    pipeline's code can suggest other values."""
    field: str = ""
    """Empty for a whole answer."""
    options: tuple[str, ...] = ()
    """Those that were not taken."""


class PathResult(Record):
    """One path of a drill that has several."""

    name: str
    input: str
    steering: tuple[str, ...]
    adds: tuple[str, ...] = ()
    """What it reaches that no path before it does."""
    points: int


def on_path(title: str, path: str) -> str:
    """The name of a point, or the title of a trial, among those of all paths."""
    return title + (_ON + path) * bool(path)


def apart_from_path(point: str) -> tuple[str, str]:
    """Undoes `on_path`."""
    name, _, path = point.partition(_ON)
    return name, path


def input_of(path: str) -> str:
    """By the path's name."""
    name, is_steered, _ = path.partition("~")
    return "" if is_steered and name == _NO_INPUT else name


def as_option(value: JsonValue) -> str:
    """JSON, but with no quotes around text that needs none."""
    is_plain = isinstance(value, str) and value and value_of(value) == value
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def value_of(option: str) -> JsonValue:
    with contextlib.suppress(ValueError):
        value: JsonValue = json.loads(option)
        return value
    return option
