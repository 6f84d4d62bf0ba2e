"""Gives a tool another body. LangChain still checks its arguments and wraps its result."""

import contextlib
import copy
import functools
import inspect
import sys
import typing
from typing import Any

from .made_up import MadeUp, is_a_record


def stubbed(tool: Any, stub: dict[str, Any], arguments: Any) -> Any:
    """A copy of the tool. `stub` may have a `result`."""

    def run(*_: Any, **__: Any) -> Any:
        return _result(tool, stub, MadeUp(str(tool.name), arguments))

    async def arun(*_: Any, **__: Any) -> Any:
        return run()

    double = copy.copy(tool)
    vars(double).update(_run=run, _arun=arun)
    return double


def _result(tool: Any, stub: dict[str, Any], made_up: MadeUp) -> Any:
    hint, given = _returned_by(tool), copy.deepcopy(stub.get("result"))
    if getattr(tool, "response_format", "") != "content_and_artifact":
        return _as_declared(given, hint) if "result" in stub else made_up.result(hint)
    parts = typing.get_args(hint)
    content, artifact = parts if typing.get_origin(hint) is tuple and parts[1:] else (str, dict)
    if isinstance(given, dict) and given.keys() == {"content", "artifact"}:
        return _as_declared(given["content"], content), _as_declared(given["artifact"], artifact)
    said = _as_declared(given, content) if "result" in stub else made_up.result(content)
    return said, made_up.result(artifact)


def _returned_by(tool: Any) -> Any:
    """Any, where that is not declared or cannot be looked up."""
    functions = [each for each in map(vars(tool).get, ("func", "coroutine")) if each]
    for function in functions or (type(tool)._run, type(tool)._arun):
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


def _as_declared(given: Any, hint: Any) -> Any:
    """A scenario has only JSON, where the tool's callers may expect objects."""
    if _names_a_record(hint):
        return sys.modules["pydantic"].TypeAdapter(hint).validate_python(given)
    return given


def _names_a_record(hint: Any) -> bool:
    return is_a_record(hint) or any(map(_names_a_record, typing.get_args(hint)))
