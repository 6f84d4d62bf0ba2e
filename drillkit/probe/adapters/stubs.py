"""What a stubbed tool returns, as the type that its function declares."""

import contextlib
import copy
import functools
import inspect
import sys
import typing
from collections.abc import Iterable, Mapping
from typing import Any

from .made_up import MadeUp, is_a_record


def result_of(stub: Mapping[str, Any], made_up: MadeUp, hint: Any) -> Any:
    """`stub` may have a `result`."""
    return as_declared(stub["result"], hint) if "result" in stub else made_up.result(hint)


def returned_by(functions: Iterable[Any]) -> Any:
    """Any, where that is not declared or cannot be looked up."""
    for function in functions:
        while isinstance(function, functools.partial):
            function = function.func
        # Alone, since a parameter's type may have been imported only for a type checker.
        with contextlib.suppress(Exception):
            declared = {"return": inspect.get_annotations(function)["return"]}
            holder = type("Holder", (), {"__annotations__": declared})
            names = inspect.unwrap(function).__globals__
            if (hint := typing.get_type_hints(holder, names)["return"]) is not Any:
                return hint
    return Any


def as_declared(given: Any, hint: Any) -> Any:
    """A scenario has only JSON, where the tool's callers may expect objects."""
    given = copy.deepcopy(given)
    if _names_a_record(hint):
        return sys.modules["pydantic"].TypeAdapter(hint).validate_python(given)
    return given


def _names_a_record(hint: Any) -> bool:
    return is_a_record(hint) or any(map(_names_a_record, typing.get_args(hint)))
