"""Records the calls of LangChain tools. An effect or a stub has two points."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from typing import Any

from ...core import Probe, current_tool, label
from ...plain import plain
from ...sources import Stack
from .stubs import stubbed

_LONGEST_ERROR = 2000
_TELLS_OF_FAILURE = re.compile(
    r"\s*(\w*(Error|Exception)[:(]|ERROR\b|Error (while |in )?[a-z]+ing\b[^.\n]*:"
    r"|An error occurred|Failed to )"
)


@dataclass
class _Call:
    tool: Any
    """The one to run, which for a stub is a copy."""
    result: Any = None
    error: str = ""


_current_call: ContextVar[_Call | None] = ContextVar("drillkit_call", default=None)


def attach(probe: Probe, module: Any) -> None:
    _tools(probe).attach(module)


def attach_to_bindings(probe: Probe, module: Any) -> None:
    _tools(probe).watch_bindings(module)


@functools.cache
def _tools(probe: Probe) -> "_Tools":
    return _Tools(probe, probe.settings["effect_tools"], probe.settings["stubs"])


def is_a_schema(tool: Any) -> bool:
    """`@tool` on a pydantic model, such as `Done`: a model's call of it is read, and not run."""
    made_of = getattr(tool, "__dict__", {}).get("func")
    return isinstance(made_of, type) and any(x.__name__ == "BaseModel" for x in made_of.__mro__)


class _Tools:
    def __init__(self, probe: Probe, effects: list[str], stubs: dict[str, Any]) -> None:
        self._probe, self._effects, self._stubs = probe, effects, stubs
        self._numbers = count()
        self._base: Any = None
        self._parameters: dict[tuple[str, int], set[str] | None] = {}

    def attach(self, module: Any) -> None:
        run, arun, make = module.BaseTool.run, module.BaseTool.arun, module.BaseTool.__init__

        @functools.wraps(run)
        def watched_run(tool: Any, tool_input: Any, *args: Any, **options: Any) -> Any:
            with self._calling(tool, tool_input) as call:
                call.result = run(call.tool, tool_input, *args, **options)
            return call.result

        @functools.wraps(arun)
        async def watched_arun(tool: Any, tool_input: Any, *args: Any, **options: Any) -> Any:
            with self._calling(tool, tool_input) as call:
                call.result = await arun(call.tool, tool_input, *args, **options)
            return call.result

        @functools.wraps(make)
        def watched_make(tool: Any, /, *args: Any, **options: Any) -> None:
            make(tool, *args, **options)
            if self._definition(tool):
                self._probe.offer([tool.name])

        # Only here does a direct call show an error that the tool's own handler swallowed.
        if wrap := getattr(module, "_format_output", None):
            module._format_output = functools.partial(_note_and_wrap, wrap)
        self._base = module.BaseTool
        module.BaseTool.run, module.BaseTool.arun = watched_run, watched_arun
        module.BaseTool.__init__ = watched_make

    def watch_bindings(self, module: Any) -> None:
        """Each provider's `bind_tools` has its tools described by this."""
        convert = module.convert_to_openai_tool

        @functools.wraps(convert)
        def offer_and_convert(tool: Any, *args: Any, **options: Any) -> Any:
            if self._base and isinstance(tool, self._base) and not is_a_schema(tool):
                self._probe.offer([tool.name])
            return convert(tool, *args, **options)

        module.convert_to_openai_tool = offer_and_convert

    def _definition(self, tool: Any) -> Stack:
        given = map(vars(tool).get, ("func", "coroutine"))
        return self._probe.sources.definition(*given, type(tool)._run, type(tool)._arun)

    @contextlib.contextmanager
    def _calling(self, tool: Any, tool_input: Any) -> Iterator[_Call]:
        probe, task, name = self._probe, self._probe.acting_task(), str(tool.name)
        is_effect, is_stub = name in self._effects, name in self._stubs
        place = probe.number("call", f"{task}:tool:CALL:/{label(name)}")
        if is_effect or is_stub:
            probe.reach("received", place)
        number, outer = f"{os.getpid()}.{next(self._numbers)}", current_tool.get()
        arguments = self._arguments(tool, tool_input)
        source = (*self._definition(tool), *probe.sources.stack())
        facts = {"name": name, "arguments": arguments, "task": task, "within": outer}
        probe.tell("tool", call=number, source=source * is_effect, stubbed=is_stub, **facts)
        call = _Call(stubbed(tool, self._stubs[name], arguments) if is_stub else tool)
        outer_call = _current_call.get()
        current_tool.set(name)
        _current_call.set(call)
        try:
            with probe.sources.carrying(source):  # An async tool runs in a task of its own.
                yield call
        except Exception as error:
            # An interrupt, or a command to the parent graph, is no failure.
            if all(each.__name__ != "GraphBubbleUp" for each in type(error).__mro__):
                call.error = f"raised {type(error).__name__}: {error}".removesuffix(": ")
            raise
        finally:
            current_tool.set(outer)
            _current_call.set(outer_call)
            if call.error:
                probe.tell("tool-failed", call=number, error=call.error[:_LONGEST_ERROR])
        if getattr(call.result, "status", None) != "error":
            probe.tell("tool-ended", call=number)
            if is_effect or is_stub:
                probe.reach("applied", place)

    def _arguments(self, tool: Any, tool_input: Any) -> Any:
        """Without those that the framework puts in, such as the state."""
        if isinstance(tool_input, dict):
            key = tool.name, id(tool.args_schema)
            if key not in self._parameters:
                fields = getattr(tool.tool_call_schema, "model_fields", None)
                self._parameters[key] = None if fields is None else set(fields)
            own = self._parameters[key]
            tool_input = {
                name: value
                for name, value in tool_input.items()
                if (own is None or name in own) and type(value).__name__ != "ToolRuntime"
            }
        try:
            return plain(tool_input)
        except RecursionError:
            return "(arguments that contain themselves)"


def _note_and_wrap(wrap: Any, content: Any, *args: Any, **options: Any) -> Any:
    if call := _current_call.get():
        if options.get("status", args[-1] if args else None) == "error":
            call.error = f"raised an error that its handler turned into: {content}"
        elif error := _error_in(content):
            call.error = f"returned an error: {error}"
    return wrap(content, *args, **options)


def _error_in(result: Any) -> object:
    if isinstance(result, str):
        if _TELLS_OF_FAILURE.match(result):
            return result
        if result.startswith("{") and '"error"' in result:
            with contextlib.suppress(ValueError, RecursionError):
                result = json.loads(result)
    if not isinstance(result, dict):
        is_a_message = type(result).__name__ == "ToolMessage"
        return result.content if is_a_message and result.status == "error" else None
    if isinstance(error := result.get("error"), str | dict | list | Exception) and error:
        return error if isinstance(error, str) else repr(error)
    status = result.get("status")
    return repr(result) if isinstance(status, str) and status == "error" else None
