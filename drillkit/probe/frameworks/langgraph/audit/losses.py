"""Finds what a serialiser does not give back as it was."""

import collections
import contextlib
import dataclasses
import datetime
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .gauge import as_text, preview
from .watched import Watched


class Loss(NamedTuple):
    path: tuple[str, ...]
    was: Any
    became: Any

    def facts(self, field: str) -> dict[str, object]:
        # Under its name, by which a secret is known.
        name = next((each for each in self.path[::-1] if each != "*"), field)
        return {
            "path": self.path,
            "old_type": _type_of(self.was).__name__,
            "new_type": _type_of(self.became).__name__,
            "shown": {name: [_shown(self.was), _shown(self.became)]},
        }


def loss_in(value: Any, serde: Any, declared: Any = None) -> Loss | None:
    """`declared` is the field's type in a pydantic state, which converts what it is given."""
    try:
        back = serde.loads_typed(serde.dumps_typed(value))
        loss = next(_losses(value, back, ()), None)
    except Exception:  # What cannot be stored at all has failed the baseline, or is never stored.
        return None
    if loss and declared:
        with contextlib.suppress(Exception):
            convert = sys.modules["pydantic"].TypeAdapter(declared).validate_python
            return next(_losses(convert(value), convert(back), ()), None)
    return loss


def _losses(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[Loss]:
    if _type_of(old) is not _type_of(new):
        yield Loss(path, old, new)
    elif isinstance(old, Mapping):
        if lost := [key for key in old if key not in new]:
            changed = next((key for key in new if key not in old), None)
            yield Loss((*path, "(a key)"), lost[0], changed)
        for key in old.keys() & new.keys():
            yield from _losses(old[key], new[key], (*path, str(key)))
    elif isinstance(old, list | tuple | collections.deque):
        if len(old) != len(new) or getattr(old, "maxlen", 0) != getattr(new, "maxlen", 0):
            yield Loss(path, old, new)
        for pair in zip(old, new, strict=False):
            yield from _losses(*pair, (*path, "*"))
    elif (fields := _fields(old)) is not None:
        others = _fields(new) or {}
        for name, each in fields.items():
            yield from _losses(each, others.get(name), (*path, name))
    elif not _is_equal(old, new):
        yield Loss(path, old, new)


def _type_of(value: Any) -> type:
    """The framework's own kinds of text and mapping add nothing that a pipeline relies on."""
    kind = type(value)
    if isinstance(value, Watched) or kind.__module__.startswith(("langchain", "langgraph")):
        return next((base for base in (str, dict, list) if base in kind.__bases__), kind)
    return kind


def _fields(value: Any) -> dict[str, Any] | None:
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name, None) for each in dataclasses.fields(value)}
    if hasattr(type(value), "model_fields"):
        return {**dict(value), **(value.__pydantic_private__ or {})}
    has_no_equality = not any("__eq__" in vars(each) for each in type(value).__mro__[:-1])
    return getattr(value, "__dict__", None) if has_no_equality and not callable(value) else None


def _is_equal(old: Any, new: Any) -> bool:
    if isinstance(old, datetime.datetime) and hasattr(old.tzinfo, "key"):
        # A fixed offset names the same moment, but knows no summer time.
        return bool(old == new and (old.tzinfo == new.tzinfo or str(old.tzinfo) == "UTC"))
    if hasattr(old, "tolist"):
        return as_text(old) == as_text(new)
    return bool(old is new or old == new or (old != old and new != new))


def _shown(value: Any) -> Any:
    if isinstance(value, datetime.datetime | collections.deque):
        value = repr(value)  # Its JSON would not show what was lost.
    return preview(value, 0)
