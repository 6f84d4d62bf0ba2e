"""A YAML file as plain data, with the line of every key."""

import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer, ComposerError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from drillkit.common.errors import SetupError
from drillkit.scenario.reading.scalars import Location, kind_of, text_of, value_of
from drillkit.scenario.reading.syntax import NO_BREAK_SPACE, explain
from drillkit.scenario.reading.text_files import MAX_BYTES, read_text

MAX_VALUES = 100_000
MAX_DEPTH = 50
_MAX_CHARACTERS = 10 * MAX_BYTES
_A_MAPPING = "the scenario"
_TOO_MUCH = f"a file may hold at most {MAX_VALUES:,} keys and values, nested {MAX_DEPTH} deep"


@dataclass
class Document:
    file: Path | None
    """None for a mapping."""
    data: Any
    lines: dict[Location, int]

    def line_of(self, location: Location) -> int:
        """The line of the innermost part that was typed."""
        typed: Location = ()
        for part in location:
            if (*typed, part) in self.lines:
                typed = (*typed, part)
            elif part != 0:  # A list may have been typed as its only item.
                break
        return self.lines.get(typed, 1)

    def place_of(self, location: Location | None = None) -> str:
        if not self.file:
            return _A_MAPPING
        return str(self.file) if location is None else f"{self.file}:{self.line_of(location)}"

    def without_anchors(self) -> Any:
        """Keys that start with x- are room for anchors."""
        if not isinstance(self.data, dict):
            return self.data
        return {key: value for key, value in self.data.items() if not key.startswith("x-")}


def read_document(file: Path, noun: str = "scenario") -> Document:
    return _parsed(read_text(file, noun), file)


def document_of(keys: Mapping[str, object]) -> Document:
    """By way of JSON, which is YAML too, so that it means what the same file would."""
    try:
        text = json.dumps(keys, ensure_ascii=False, default=_as_json)
    except (TypeError, ValueError, RecursionError) as error:
        raise SetupError(f"{_A_MAPPING}: {error}") from None
    return Document(None, _parsed(text, _A_MAPPING).data, {})


def _as_json(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"a {type(value).__name__} cannot stand in a scenario")


def _parsed(text: str, file: Path | str) -> Document:
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = _BoundedComposer
    with warnings.catch_warnings(action="ignore"):  # of what YAML allows, as an anchor set twice
        try:
            root = yaml.compose(text)
        except (MarkedYAMLError, ReaderError) as error:
            raise SetupError("{}:{}: {}".format(file, *explain(text, error))) from None
        # All but the first come of an odd %YAML version, or of an escape past the end of Unicode.
        except (YAMLError, AssertionError, KeyError, OverflowError, ValueError) as error:
            raise SetupError(f"{file}: this is not valid YAML: {error}") from None
        reader = _Reader(file, yaml)
        return Document(Path(file), root and reader.read(root, ()), reader.lines)


class _BoundedComposer(Composer):
    """Parsing is slow, so it stops at the limits."""

    _values = _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self._values >= MAX_VALUES or self._depth > MAX_DEPTH:
            raise ComposerError(None, None, _TOO_MUCH, self.parser.peek_event().start_mark)
        self._values += 1
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


class _Reader:
    def __init__(self, file: Path | str, yaml: YAML) -> None:
        self._file, self._yaml = file, yaml
        self._values = self._characters = 0
        self.lines: dict[Location, int] = {}

    def read(self, node: Node, at: Location) -> Any:
        self._count(node, len(at))
        self.lines.setdefault(at, _line(node))
        try:
            if isinstance(node, ScalarNode):
                return value_of(node, at, self._yaml)
            kind_of(node)
        except ValueError as error:
            raise self._mistake(node, str(error)) from None
        if isinstance(node, SequenceNode):
            return [self.read(item, (*at, index)) for index, item in enumerate(node.value)]
        mapping = {}
        for name, (key, value) in self._entries(node, len(at)).items():
            self.lines[*at, name] = _line(key)
            mapping[name] = self.read(value, (*at, name))
        return mapping

    def _entries(self, node: Node, depth: int) -> dict[str, tuple[Node, Node]]:
        """A mapping's keys and values, with those that `<<` merges in."""
        if not isinstance(node, MappingNode):
            raise self._mistake(node, "only a mapping can be merged with <<")
        own: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            self._count(key, depth)
            if (name := self._name(key)) in own:
                hint = "; merge several as <<: [*a, *b]" * (name == "<<")
                message = f"duplicate key {name!r}, first set on line {_line(own[name][0])}{hint}"
                raise self._mistake(key, message)
            own[name] = key, value
        merged: dict[str, tuple[Node, Node]] = {}
        if "<<" in own and kind_of(own["<<"][0]) == "merge":
            _, value = own.pop("<<")
            for source in reversed(value.value) if isinstance(value, SequenceNode) else [value]:
                self._count(source, depth + 1)
                merged |= self._entries(source, depth + 1)
        return merged | own

    def _name(self, key: Node) -> str:
        if not isinstance(key, ScalarNode):
            raise self._mistake(key, "a key must be plain text; a value with {{ needs quotes")
        if key.value.startswith(NO_BREAK_SPACE) and not key.style:
            raise self._mistake(key, "this line has a no-break space; YAML needs plain spaces")
        try:
            kind_of(key)
            return text_of(key)
        except ValueError as error:
            raise self._mistake(key, str(error)) from None

    def _count(self, node: Node, depth: int) -> None:
        """Each use of an anchor counts anew, so a small file cannot stand for a huge one."""
        self._values += 1
        self._characters += len(node.value) if isinstance(node, ScalarNode) else 0
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            raise self._mistake(node, _TOO_MUCH)
        if self._characters > _MAX_CHARACTERS:
            limit = f"{_MAX_CHARACTERS:,} characters"
            raise self._mistake(node, f"aliases may expand a file to at most {limit}")

    def _mistake(self, node: Node, message: str) -> SetupError:
        return SetupError(f"{self._file}:{_line(node)}: {message}")


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1
