"""Records the calls of LangChain tools. One that the scenario calls an effect has two points."""

import contextlib
import functools
import os
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import count
from typing import Any

from ...core import Probe, label
from ...plain import plain
from ...sources import Stack

_current_tool: ContextVar[str | None] = ContextVar("drillkit_tool", default=None)


def attach(probe: Probe, module: Any) -> None:
    _tools(probe).attach(module)


def attach_to_bindings(probe: Probe, module: Any) -> None:
    _tools(probe).watch_bindings(module)


@functools.cache
def _tools(probe: Probe) -> "_Tools":
    return _Tools(probe, probe.settings["effect_tools"])


def is_a_schema(tool: Any) -> bool:
    """`@tool` on a pydantic model, such as `Done`: a model's call of it is read, and not run."""
    made_of = getattr(tool, "__dict__", {}).get("func")
    return isinstance(made_of, type) and any(x.__name__ == "BaseModel" for x in made_of.__mro__)


class _Tools:
    def __init__(self, probe: Probe, effects: list[str]) -> None:
        self._probe, self._effects = probe, effects
        self._numbers = count()
        self._base: Any = None
        self._parameters: dict[tuple[str, int], set[str] | None] = {}

    def attach(self, module: Any) -> None:
        run, arun, make = module.BaseTool.run, module.BaseTool.arun, module.BaseTool.__init__

        @functools.wraps(run)
        def watched_run(tool: Any, tool_input: Any, *args: Any, **options: Any) -> Any:
            with self._calling(tool, tool_input) as results:
                results.append(run(tool, tool_input, *args, **options))
            return results[0]

        @functools.wraps(arun)
        async def watched_arun(tool: Any, tool_input: Any, *args: Any, **options: Any) -> Any:
            with self._calling(tool, tool_input) as results:
                results.append(await arun(tool, tool_input, *args, **options))
            return results[0]

        @functools.wraps(make)
        def watched_make(tool: Any, /, *args: Any, **options: Any) -> None:
            make(tool, *args, **options)
            if self._definition(tool):
                self._probe.offer([tool.name])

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
    def _calling(self, tool: Any, tool_input: Any) -> Iterator[list[Any]]:
        probe, task, name = self._probe, self._probe.acting_task(), str(tool.name)
        is_effect = name in self._effects
        place = probe.number("call", f"{task}:tool:CALL:/{label(name)}")
        if is_effect:
            probe.reach("received", place)
        call, outer = f"{os.getpid()}.{next(self._numbers)}", _current_tool.get()
        arguments = self._arguments(tool, tool_input)
        source = (*self._definition(tool), *probe.sources.stack())
        facts = {"name": name, "arguments": arguments, "task": task, "within": outer}
        probe.tell("tool", call=call, source=source if is_effect else (), **facts)
        results: list[Any] = []
        _current_tool.set(name)
        try:
            with probe.sources.carrying(source):  # An async tool runs in a task of its own.
                yield results
        finally:
            _current_tool.set(outer)
        if getattr(results[0], "status", None) != "error":
            probe.tell("tool-ended", call=call)
            if is_effect:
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
