"""The state of the work, in words that mean the same to any model."""

import json
from collections.abc import Mapping
from typing import Any

from .sealing import GuardError

MANIFEST_PROMPT = (
    "Another model may take over from here, and will see nothing but your answer. List the "
    "decisions made (amounts with their units), the questions still open, and each sub-task with "
    "its status: open, started or done. Answer in JSON."
)
_LISTS = {"decisions": "value", "open_questions": "question", "tasks": "status"}


def _object(**properties: object) -> dict[str, object]:
    fields = {"properties": properties, "required": list(properties)}
    return {"type": "object", **fields, "additionalProperties": False}


_TEXT = {"type": "string"}
MANIFEST_SCHEMA = {"title": "manifest"} | _object(
    **{
        key: {"type": "array", "items": _object(name=_TEXT, **{x: _TEXT})}
        for key, x in _LISTS.items()
    }
)


def parse(written: str | Mapping[str, Any]) -> list[dict[str, str]]:
    try:
        lists = json.loads(written) if isinstance(written, str) else written
        return [
            {str(x["name"]): str(x[field]) for x in lists[key]} for key, field in _LISTS.items()
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise GuardError(f"this manifest does not follow MANIFEST_SCHEMA: {error!r}") from None


def in_words(
    decisions: Mapping[str, Any],
    questions: Mapping[str, str],
    goals: Mapping[str, Any],
    resources: Mapping[str, Any],
) -> str:
    sections = {
        "Decisions made": {name: each["value"] for name, each in decisions.items()},
        "Open questions": questions,
        "Sub-tasks": {
            name: each["status"] + f" (after {', '.join(each['after'])})" * bool(each["after"])
            for name, each in goals.items()
        },
        "Held": {name: each["value"] for name, each in resources.items()},
    }
    lines = []
    for title, items in sections.items():
        # By name, since parallel branches finish in any order.
        listed = [f"- {_line(name)}: {_line(items[name])}" for name in sorted(items)]
        lines += [f"{title}:", *listed] if listed else []
    return "\n".join(lines)


def _line(value: object) -> str:
    """A value must not be able to start a line of its own."""
    is_plain = isinstance(value, str) and value.isprintable()
    return str(value) if is_plain else json.dumps(value)
