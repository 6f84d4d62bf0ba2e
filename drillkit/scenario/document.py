"""A YAML file as plain data, with the line of every key."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from drillkit.records.errors import SetupError

Location = tuple[str | int, ...]

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # after aliases are expanded
MAX_DEPTH = 50
_TAG = "tag:yaml.org,2002:"
_JSON_KEYS = {"reply", "arguments", "parameters"}


@dataclass
class Document:
    file: Path
    data: Any
    lines: dict[Location, int]

    def line_of(self, location: Location) -> int:
        while location and location not in self.lines:
            location = location[:-1]
        return self.lines.get(location, 1)


def read_document(file: Path, noun: str = "scenario") -> Document:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise SetupError(f"{file}: cannot read the {noun}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise SetupError(f"{file}: a {noun} may hold at most {MAX_BYTES:,} bytes")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{file}:{line}: this is not UTF-8 text; save it as UTF-8") from None
    try:
        yaml = YAML(typ="safe", pure=True)
        reader = _Reader(file, yaml)
        root = yaml.compose(text)
        return Document(file, root and reader.read(root, ()), reader.lines)
    except MarkedYAMLError as error:
        raise SetupError(_syntax_message(file, text, error)) from None
    except (YAMLError, RecursionError) as error:
        raise SetupError(f"{file}: this is not valid YAML: {error}") from None


def _syntax_message(file: Path, text: str, error: MarkedYAMLError) -> str:
    number = error.problem_mark.line + 1
    line = "".join(text.split("\n")[number - 1 : number])
    problem = ", ".join(filter(None, (error.context, error.problem)))
    if "\t" in line:
        problem = "this line has a tab; YAML needs spaces"
    elif line.startswith("```"):
        problem = "this line is a Markdown fence; remove it"
    elif any("\xa0" in each for each in text.split("\n")[max(0, number - 2) : number]):
        problem = "this line or the one above has a no-break space; YAML needs plain spaces"
    elif "${" in line and "flow" in problem:
        problem = 'inside { } or [ ], a value with ${…} needs quotes: "${api.url}"'
    return f"{file}:{number}: {problem}"


def _holds_json(at: Location) -> bool:
    """Elsewhere a scalar stays as typed, so that `1.10` and `007` reach the target."""
    match at:
        case ("target", "input" | "context" | "config", *_):
            return True
        case ("target", "approvals", *below):
            return "answer" in below
        case ("target", "server", *below):
            return bool({"json", "until", "when"}.intersection(below))
    below_a_name = at[2:] if at[:1] in (("services",), ("models",), ("embeddings",)) else ()
    return bool(_JSON_KEYS.intersection(below_a_name)) or "say" in below_a_name[:-1]


class _Reader:
    def __init__(self, file: Path, yaml: YAML) -> None:
        self._file, self._yaml = file, yaml
        self._values = 0
        self.lines: dict[Location, int] = {}

    def read(self, node: Node, at: Location) -> Any:
        self._count(node, len(at))
        self.lines.setdefault(at, node.start_mark.line + 1)
        if isinstance(node, SequenceNode):
            return [self.read(item, (*at, index)) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            mapping = {}
            for name, (key, value) in self._entries(node, len(at)).items():
                self.lines[*at, name] = key.start_mark.line + 1
                mapping[name] = self.read(value, (*at, name))
            return mapping
        kind = str(node.tag).removeprefix(_TAG)
        if kind == "null":
            return None
        if kind in ("int", "float", "bool") and _holds_json(at):
            try:
                return self._yaml.constructor.construct_object(node)
            except (KeyError, ValueError):
                raise self._mistake(node, f"{node.value!r} is not a valid {kind}") from None
        return node.value

    def _entries(self, node: Node, depth: int) -> dict[str, tuple[Node, Node]]:
        """A mapping's keys and values, with those that `<<` merges in."""
        self._count(node, depth)
        if not isinstance(node, MappingNode):
            raise self._mistake(node, "only a mapping can be merged with <<")
        merged: dict[str, tuple[Node, Node]] = {}
        own: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            if key.tag == _TAG + "merge":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    merged = self._entries(source, depth + 1) | merged
            elif not isinstance(key.value, str):
                raise self._mistake(key, "a key must be plain text")
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                raise self._mistake(key, f"duplicate key {key.value!r}, first set on line {first}")
            else:
                own[key.value] = key, value
        return merged | own

    def _count(self, node: Node, depth: int) -> None:
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values, nested {MAX_DEPTH} deep"
            raise self._mistake(node, f"a scenario may hold at most {limits}")

    def _mistake(self, node: Node, message: str) -> SetupError:
        return SetupError(f"{self._file}:{node.start_mark.line + 1}: {message}")
