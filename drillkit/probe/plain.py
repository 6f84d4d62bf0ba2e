"""A target's state as JSON."""

import collections
import dataclasses
import datetime
import enum
import json
import math
from collections.abc import Callable, Mapping
from typing import Any

SET = "$set"
"""Marks a collection whose order means nothing."""


def plain(value: Any, reload: Callable[[Any], Any] | None = None) -> Any:
    """`reload` puts an object through the target's serialiser, which may not keep all of it."""
    if isinstance(value, enum.Enum):
        return plain(value.value, reload)
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {_key(key): plain(item, reload) for key, item in value.items()}
    if isinstance(value, list | tuple | collections.deque):
        return [plain(item, reload) for item in value]
    if isinstance(value, set | frozenset):
        return {SET: sorted((plain(item, reload) for item in value), key=json.dumps)}
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if any(cls.__name__ == "BaseMessage" for cls in type(value).__mro__):
        return _message(value)
    return plain(reload(value)) if reload else plain(fields_of(value))


def _key(key: object) -> str:
    value = plain(key)
    return value if isinstance(value, str) else json.dumps(value)


def _message(message: Any) -> dict[str, Any]:
    cut = {"role": getattr(message, "role", message.type), "content": plain(message.content)}
    if calls := getattr(message, "tool_calls", None):
        cut["tool_calls"] = [{"name": call["name"], "args": plain(call["args"])} for call in calls]
    return cut


def fields_of(value: Any) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "model_fields"):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    prints_its_value = any("__repr__" in vars(cls) for cls in type(value).__mro__[:-1])
    return str(value) if prints_its_value else getattr(value, "__dict__", type(value).__name__)
