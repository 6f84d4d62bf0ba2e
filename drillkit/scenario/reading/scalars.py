"""What a scalar stands for, which depends on where it stands."""

import json
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import Node

Location = tuple[str | int, ...]

_STANDARD = "tag:yaml.org,2002:"
_KINDS = {"map", "seq", "str", "int", "float", "bool", "null", "timestamp", "merge", "value"}


def kind_of(node: Node) -> str:
    """Raises ValueError for a tag. Its name is not quoted, since it may be a password."""
    if (kind := str(node.tag).removeprefix(_STANDARD)) not in _KINDS:
        raise ValueError("YAML tags have no meaning here; a value that starts with ! needs quotes")
    return kind


def text_of(node: Node) -> str:
    """JSON writes an emoji as two escapes, which the YAML library leaves apart."""
    text: str = node.value
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise ValueError("an escape here stands for half a character") from None


def value_of(node: Node, at: Location, yaml: YAML) -> Any:
    """Outside JSON it stays as typed, so that `1.10` and `007` reach the target."""
    kind, text, at = kind_of(node), text_of(node), as_in_the_target(at)
    if kind == "null" and node.anchor and not text:
        raise ValueError("this anchor has no value; a value that starts with & needs quotes")
    if kind == "null" and not (text and _is_a_word(at)):
        return None
    if not _holds_json(at):
        if "\0" in text:
            raise ValueError("this must not hold a NUL character")
        return text
    if kind not in ("int", "float", "bool"):
        return text
    if re.match(r"\+|0\d", text):  # such as a postcode or a telephone number
        raise ValueError(f"as a number, {text} would lose its {text[0]}; drop that, or add quotes")
    try:
        value = yaml.constructor.construct_object(node)
        json.dumps(value, allow_nan=False)
    except (LookupError, ValueError):
        raise ValueError(f"JSON has no {kind} {text!r}; put it in quotes") from None
    return value


def as_in_the_target(at: Location) -> Location:
    """An input's keys are read as the target's are, and its `args` as a command."""
    match at:
        case ("inputs", _, "args", *below):
            return "target", "command", *below
        case ("inputs", _, *below):
            return "target", *below
    return at


def _holds_json(at: Location) -> bool:
    match [part for part in at if isinstance(part, str)]:
        case (
            ["target", "input" | "context" | "config", *_]
            | ["target", "approvals", "answer", *_]
            | ["target", "server", _, "json" | "until" | "when", *_]
            | ["target", "server", _, "capture", _, "when", *_]
            | ["services", _, "routes", "reply", *_]
            | ["services", _, "routes", "remember", "item" | "listing" | "actions" | "filter", *_]
            | ["services", _, "approvals", "answer" | "args", *_]
            | ["tools", _, "result", *_]
            | ["models" | "embeddings", _, "parameters", *_]
        ):
            return True
        case ["models", _, "script", *below]:
            return "arguments" in below or "pin" in below or ("say" in at[3:-1])
    return False


def _is_a_word(at: Location) -> bool:
    """A variable's value, a header or an argument: there, `null` and `~` are text too."""
    match at:
        case (
            ("target" | "swap", "env" | "build_args" | "command" | "resume", _)
            | ("services", _, "env" | "command" | "ready" | "reset", _)
            | ("target", "server", *_, "headers" | "form", _)
        ):
            return not _holds_json(at)
    return False
