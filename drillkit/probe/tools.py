"""Records the calls of LangChain tools. One that the scenario calls an effect has two points."""

import contextlib
import functools
import os
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import count
from typing import Any

from .core import Probe, label
from .imports import when_imported
from .plain import plain

_current_tool: ContextVar[str | None] = ContextVar("drillkit_tool", default=None)


def install(probe: Probe, settings: dict[str, Any]) -> None:
    when_imported("langchain_core.tools.base", _Tools(probe, settings["effect_tools"]).attach)


class _Tools:
    def __init__(self, probe: Probe, effects: list[str]) -> None:
        self._probe, self._effects = probe, effects
        self._numbers = count()
        self._parameters: dict[tuple[str, int], set[str] | None] = {}

    def attach(self, module: Any) -> None:
        run, arun = module.BaseTool.run, module.BaseTool.arun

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

        module.BaseTool.run, module.BaseTool.arun = watched_run, watched_arun

    @contextlib.contextmanager
    def _calling(self, tool: Any, tool_input: Any) -> Iterator[list[Any]]:
        probe, task, name = self._probe, self._probe.acting_task(), str(tool.name)
        is_effect = name in self._effects
        place = probe.number("call", f"{task}:tool:CALL:/{label(name)}")
        if is_effect:
            probe.reach("received", place)
        call, outer = f"{os.getpid()}.{next(self._numbers)}", _current_tool.get()
        arguments = self._arguments(tool, tool_input)
        probe.tell("tool", call=call, name=name, arguments=arguments, task=task, within=outer)
        results: list[Any] = []
        _current_tool.set(name)
        try:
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
