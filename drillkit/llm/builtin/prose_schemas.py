"""The parts of a schema that a client sends as words."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from drillkit.llm.conversation import Json, Question

_MOST_OBJECTS = 50
_BOUNDS = re.compile(
    r"[{ ]((?:exclusiveM|m)(?:in|ax)(?:imum|Length|Items)|multipleOf): (-?\d+(?:\.\d+)?)(?=[,}])"
)
_ASKS_FOR_JSON = re.compile(
    r"\b(?:respond|reply|answer|return|output|format(?:ted)?|provide|give)\b[^.\n]{0,80}\bjson\b",
    re.I,
)
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_ALTERNATIVES = re.compile(r"\w+(?: ?\| ?\w+)+")
_OPTIONS = re.compile(
    r"""\b(?:select|choose|pick)\b[^.\n]{0,40}\b(?:from|one\ of):?\ *
    (?: \[((?:['"]?\w+['"]?,\ *)+['"]?\w+['"]?)\] | ((?:\w+,\ *)+(?:or\ )?\w+)(?=[.)\n]|$) )""",
    re.I | re.VERBOSE,
)
_EXAMPLES = {"string": "text", "boolean": True, "integer": 1, "number": 1.5}
_BARE_TYPE = re.compile(rf'(?<=":) *({"|".join(_EXAMPLES)})\b(?: *\([^()\n]*\))?')


def with_bounds(schema: Json) -> Json:
    """Anthropic's SDK moves them to the end of the description, as `{minimum: 1, maximum: 5}`."""
    last_line = str(schema.get("description", "")).rpartition("\n")[2]
    moved = _BOUNDS.findall(last_line) if last_line.startswith("{") else []
    return {keyword: json.loads(number) for keyword, number in moved} | schema


def asked_for_in(question: Question) -> Json | None:
    """The schema of the JSON that a prompt asks for, by a schema, a sketch or an example."""
    prompts = [x for x in question.messages if x.role == "system"]
    for text in (each.text for each in (question.messages[-1], *prompts) if each.role != "tool"):
        if request := _ASKS_FOR_JSON.search(text):
            objects = list(_objects_in(_BARE_TYPE.sub(_example, text[request.start() :])))
            schemas = [x for x in objects if isinstance(x.get("properties"), dict)]
            if objects:  # LangChain's parsers show an example of a schema before the real one.
                return schemas[-1] if schemas else _like(objects[0])
    return None


def options_in(text: str) -> list[str]:
    """Of the last `select from: a, b` or `choose one of ['a', 'b']`."""
    lists = ["".join(each) for each in _OPTIONS.findall(text)]
    return [x for each in lists[-1:] for x in re.findall(r"\w+", each) if x != "or"]


def _example(sketched: re.Match[str]) -> str:
    """For `"done": boolean` or `"who": string (select from: a, b)`, which are not JSON."""
    return json.dumps(" | ".join(options_in(sketched[0])) or _EXAMPLES[sketched[1]])


def _objects_in(text: str) -> Iterator[Json]:
    end = 0
    for start in itertools.islice(re.finditer(r'\{\s*"', text), _MOST_OBJECTS):
        if start.start() >= end:
            with contextlib.suppress(ValueError, RecursionError):
                value, end = json.JSONDecoder().raw_decode(text, start.start())
                yield value


def _like(example: Any) -> Json:
    if isinstance(example, dict):
        properties = {key: _like(value) for key, value in example.items()}
        return {"type": "object", "properties": properties, "required": list(example)}
    if isinstance(example, list):
        return {"type": "array", "items": _like(example[0] if example else "")}
    if isinstance(example, str) and _ALTERNATIVES.fullmatch(example):
        return {"enum": re.findall(r"\w+", example)}
    return {"type": _TYPES.get(type(example), "string")}
