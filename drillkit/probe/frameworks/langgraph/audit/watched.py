"""Stand-ins for a state and for its large values, which tell what is taken from them."""

import copy
import sys
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any, Protocol

from .paths import EACH, Path

_PROBE = __name__.partition(".")[0]
_LONG_TEXT = 1000


def is_plumbing(frame: FrameType) -> bool:
    """LangGraph hands the state around and stores it, but only its prebuilt nodes use it."""
    module = frame.f_globals.get("__name__") or ""
    is_own = module.startswith((_PROBE, "langgraph."))
    return is_own and not module.startswith("langgraph.prebuilt")


class Watched:
    __slots__ = ()


class Listener(Protocol):
    def fetched(self, field: Any, value: Any) -> Any:
        """Returns what to hand out."""

    def swept(self, keys: Iterable[Any]) -> None:
        """All of the state was taken at once. A Send or an input schema has only some fields."""


class WatchedState(Watched, dict[Any, Any]):
    __slots__ = ("_listed_at", "_listener")

    def __init__(self, state: dict[Any, Any], listener: Listener) -> None:
        super().__init__(dict.items(state))
        self._listener, self._listed_at = listener, (0, 0)

    def __getitem__(self, key: Any) -> Any:
        return self._fetch(key, super().__getitem__(key))

    def get(self, key: Any, default: Any = None) -> Any:
        return self._fetch(key, super().get(key, default))

    def pop(self, key: Any, *default: Any) -> Any:
        return self._fetch(key, super().pop(key, *default))

    def setdefault(self, key: Any, default: Any = None) -> Any:
        return self._fetch(key, super().setdefault(key, default))

    def __contains__(self, key: object) -> bool:
        self._fetch(key, None)
        return super().__contains__(key)

    def __iter__(self) -> Any:
        """With this defined, `{**state}` asks for the keys, and then for each value."""
        return super().__iter__()

    def keys(self) -> Any:
        self._listed_at = _place(sys._getframe(1))
        return super().keys()

    def copy(self) -> "WatchedState":
        return WatchedState(self, self._listener)

    __copy__ = copy

    def __deepcopy__(self, memo: Any) -> "WatchedState":
        return WatchedState(copy.deepcopy(dict(dict.items(self)), memo), self._listener)

    def __or__(self, other: Any) -> Any:
        return WatchedState(dict(dict.items(self)) | other, self._listener)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not is_plumbing(sys._getframe(1)):
            self._listener.swept(dict.keys(self))
        return dict, (list(dict.items(self)),)

    def _fetch(self, key: Any, value: Any) -> Any:
        if is_plumbing(frame := sys._getframe(2)):
            return value
        if _place(frame) != self._listed_at:
            return self._listener.fetched(key, value)
        if (variables := _variables_of_prompt(frame)) is not None:
            return self._listener.fetched(key, value) if key in variables else value
        self._listener.swept([key])
        return value


def _variables_of_prompt(frame: FrameType) -> list[str] | None:
    """A prompt template unpacks all that it is given, and uses only what it names."""
    if not (frame.f_globals.get("__name__") or "").startswith("langchain_core.prompts"):
        return None
    template: Any = frame.f_locals.get("self")
    if not hasattr(template, "input_variables"):
        return None
    return [*template.input_variables, *template.optional_variables, *template.partial_variables]


def _place(frame: FrameType) -> tuple[int, int]:
    return id(frame), frame.f_lasti


Taken = Callable[[Path, Any, bool], None]
"""Gets a part that was handed out, and whether all of it counts as read."""


def watch_part(value: Any, path: Path, taken: Taken) -> Any:
    kind = _KINDS.get(type(value))
    if kind is None or (kind is _Text and len(value) < _LONG_TEXT):
        taken(path, value, True)
        return value
    taken(path, value, False)
    part = kind(value)
    part._original, part._path, part._taken = value, path, taken
    return part


class _Part(Watched):
    _original: Any
    _path: Path
    _taken: Taken

    def __getitem__(self, key: Any) -> Any:
        item = self._original[key]
        if is_plumbing(sys._getframe(1)):
            return item
        if isinstance(self._original, dict):
            return watch_part(item, (*self._path, str(key)), self._taken)
        span = range(len(self._original))[key]
        if isinstance(span, int) and isinstance(self._original, list):
            return watch_part(item, (*self._path, str(span)), self._taken)
        ends = [span] if isinstance(span, int) else [*span[:1], *span[-1:]] or [0]
        self._taken((*self._path, f"{min(ends)}:{max(ends) + 1}"), item, True)
        return item

    def __reduce_ex__(self, protocol: Any) -> Any:
        self._take_all(sys._getframe(1))
        return type(self._original), (self._original,)

    def _take_all(self, frame: FrameType) -> None:
        if not is_plumbing(frame):
            self._taken(self._path, self._original, True)


class _Mapping(_Part, dict[Any, Any]):
    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self._original else default


class _List(_Part, list[Any]):
    def __iter__(self) -> Any:
        frame, items = sys._getframe(1), self._original
        if items and type(items[0]) is dict and not is_plumbing(frame):
            return (watch_part(each, (*self._path, EACH), self._taken) for each in items)
        self._take_all(frame)
        return iter(items)

    def __radd__(self, other: Any) -> Any:
        self._take_all(sys._getframe(1))
        return NotImplemented


class _Text(_Part, str):
    pass


_KINDS: dict[type, Any] = {dict: _Mapping, list: _List, str: _Text}
_READING_NOTHING = {
    "__len__",
    "__hash__",
    "__getitem__",
    "__class_getitem__",
    "fromkeys",
    "maketrans",
}
_OF_THE_OBJECT = set(vars(object)) - {"__repr__", "__str__", "__format__", "__eq__", "__ne__"}


def _taking_all(base: type, name: str) -> Any:
    def method(part: Any, *args: Any, **options: Any) -> Any:
        part._take_all(sys._getframe(1))
        # On the original, so that a node which changes the state in place still does.
        result = getattr(part._original, name)(*args, **options)
        if name in _CHANGES:
            base.clear(part)  # type: ignore[attr-defined]
            (dict.update if base is dict else list.extend)(part, part._original)
        return result

    return method


_CHANGES = {
    *("append", "extend", "insert", "remove", "sort", "reverse", "__iadd__", "__imul__"),
    *("clear", "pop", "popitem", "setdefault", "update", "__ior__", "__setitem__", "__delitem__"),
}


def _sweeping(name: str) -> Any:
    def method(state: Any, *args: Any) -> Any:
        if not is_plumbing(sys._getframe(1)):
            state._listener.swept(dict.keys(state))
        return getattr(dict, name)(state, *args)

    return method


def _complete() -> None:
    for name in ("items", "values", "popitem", "__repr__", "__eq__", "__ne__", "__ror__"):
        setattr(WatchedState, name, _sweeping(name))
    for base, kind in _KINDS.items():
        own = {*vars(kind), *_READING_NOTHING, *_OF_THE_OBJECT} | (
            {"__contains__"} if base is dict else set()
        )
        for name in vars(base).keys() - own:
            setattr(kind, name, _taking_all(base, name))


_complete()
