"""Hooks LangChain's tools."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from ...adapters.tools import ToolCall, calling, current_call
from ...core import Probe
from .stubs import stubbed


def attach(probe: Probe, module: Any) -> None:
    _tools(probe).attach(module)


def attach_to_bindings(probe: Probe, module: Any) -> None:
    _tools(probe).watch_bindings(module)


@functools.cache
def _tools(probe: Probe) -> "_Tools":
    return _Tools(probe)


def is_a_schema(tool: Any) -> bool:
    """`@tool` on a pydantic model, such as `Done`: a model's call of it is read, and not run."""
    made_of = getattr(tool, "__dict__", {}).get("func")
    return isinstance(made_of, type) and any(x.__name__ == "BaseModel" for x in made_of.__mro__)


class _Tools:
    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self._base: Any = None
        self._parameters: dict[tuple[str, int], set[str] | None] = {}

    def attach(self, module: Any) -> None:
        run, arun, make = module.BaseTool.run, module.BaseTool.arun, module.BaseTool.__init__

        @functools.wraps(run)
        def watched_run(tool: Any, tool_input: Any, *args: Any, **options: Any) -> Any:
            with self._calling(tool, tool_input) as (call, own):
                return _ended(call, run(own, tool_input, *args, **options))

        @functools.wraps(arun)
        async def watched_arun(tool: Any, tool_input: Any, *args: Any, **options: Any) -> Any:
            with self._calling(tool, tool_input) as (call, own):
                return _ended(call, await arun(own, tool_input, *args, **options))

        @functools.wraps(make)
        def watched_make(tool: Any, /, *args: Any, **options: Any) -> None:
            make(tool, *args, **options)
            if self._probe.sources.definition(*_functions(tool)):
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

    @contextlib.contextmanager
    def _calling(self, tool: Any, tool_input: Any) -> Iterator[tuple[ToolCall, Any]]:
        """Gives the tool to run too, which for a stub is a copy."""
        call = ToolCall(str(tool.name), self._arguments(tool, tool_input), _functions(tool))
        stub = self._probe.settings["stubs"].get(call.name)
        with calling(self._probe, call):
            yield call, tool if stub is None else stubbed(tool, stub, call.arguments)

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
        return tool_input


def _functions(tool: Any) -> tuple[Any, ...]:
    return *map(vars(tool).get, ("func", "coroutine")), type(tool)._run, type(tool)._arun


def _ended(call: ToolCall, result: Any) -> Any:
    call.is_done = getattr(result, "status", None) != "error"
    return result


def _note_and_wrap(wrap: Any, content: Any, *args: Any, **options: Any) -> Any:
    if call := current_call.get():
        if options.get("status", args[-1] if args else None) == "error":
            call.error = f"raised an error that its handler turned into: {content}"
        else:
            call.returned(content)
    return wrap(content, *args, **options)
