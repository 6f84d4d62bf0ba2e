"""Gives a tool another body. LangChain still checks its arguments and wraps its result."""

import copy
import typing
from typing import Any

from ...adapters.made_up import MadeUp
from ...adapters.stubs import as_declared, result_of, returned_by


def stubbed(tool: Any, stub: dict[str, Any], arguments: Any) -> Any:
    """A copy of the tool."""

    def run(*_: Any, **__: Any) -> Any:
        return _result(tool, stub, MadeUp(str(tool.name), arguments))

    async def arun(*_: Any, **__: Any) -> Any:
        return run()

    double = copy.copy(tool)
    vars(double).update(_run=run, _arun=arun)
    return double


def _result(tool: Any, stub: dict[str, Any], made_up: MadeUp) -> Any:
    functions = [each for each in map(vars(tool).get, ("func", "coroutine")) if each]
    hint = returned_by(functions or (type(tool)._run, type(tool)._arun))
    if getattr(tool, "response_format", "") != "content_and_artifact":
        return result_of(stub, made_up, hint)
    parts, given = typing.get_args(hint), stub.get("result")
    content, artifact = parts if typing.get_origin(hint) is tuple and parts[1:] else (str, dict)
    if isinstance(given, dict) and given.keys() == {"content", "artifact"}:
        return as_declared(given["content"], content), as_declared(given["artifact"], artifact)
    return result_of(stub, made_up, content), made_up.result(artifact)
