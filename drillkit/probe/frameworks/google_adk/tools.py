"""Records the calls of ADK's tools, whether a model or a workflow makes them."""

from types import ModuleType
from typing import Any

from ...adapters import Probe
from ...adapters.hooks import hook_subclasses
from ...adapters.tools import ToolCall, body_or_stub, current_call, recording
from .runs import functions_of, is_asking, is_recorded


def attach(probe: Probe, module: ModuleType) -> None:
    async def run_async(run: Any, tool: Any, *, args: Any, tool_context: Any, **more: Any) -> Any:
        def body() -> Any:
            return run(tool, args=args, tool_context=tool_context, **more)

        outer = current_call.get()
        if not is_recorded(tool) or (outer and outer.name == tool.name):  # as through `super()`
            return await body()
        call = ToolCall(tool.name, args, functions_of(tool))
        with recording(probe, call):
            result = await body_or_stub(probe, call, body)
            if is_asking(tool_context):
                call.is_done = False
            else:
                call.returned(result)
        return result

    hook_subclasses(module.BaseTool, {"run_async": run_async})
