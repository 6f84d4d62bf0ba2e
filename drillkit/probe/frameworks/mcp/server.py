"""Gives a call that reaches a server its points, and lays what it does at its caller's task."""

from collections.abc import Mapping
from typing import Any

from ...adapters import install_hooks
from ...core import Probe, Task, current_task, current_tool
from .calls import Call, Handover, is_done, new_number, new_place, tell_hints


def attach(probe: Probe, module: Any) -> None:
    hook = "mcp.server.runner:ServerRunner._on_request(dctx, method, params)"
    install_hooks(probe, "the MCP SDK", {hook: _Server(probe).on_request})


class _Server:
    def __init__(self, probe: Probe) -> None:
        self._probe, self._handover = probe, Handover(probe)

    async def on_request(
        self, handle: Any, runner: Any, dctx: Any, method: str, params: Mapping[str, Any] | None
    ) -> Any:
        probe, server = self._probe, runner.server.name or "unnamed"
        self._handover.announce(server)
        if method != "tools/call" or not (params and isinstance(params.get("name"), str)):
            result = await handle(runner, dctx, method, params)
            if method == "tools/list":
                tell_hints(probe, server, result)
            return result
        call = self._call(params["name"], params.get("arguments") or {})
        facts = call._asdict() | {"call": new_number(), "server": server}
        task, tool = current_task.get(), current_tool.get()
        is_of_this_process = call.process == probe.settings["process"]
        place = call.place if is_of_this_process else new_place(probe, "-", call.name)
        probe.reach("received", place)
        probe.tell("mcp-serving", **facts)
        if is_of_this_process and call.task != "-" and not task:
            current_task.set(Task(call.task, ()))
        current_tool.set(call.name)
        try:
            with probe.sources.carrying(call.source):
                result = await handle(runner, dctx, method, params)
        finally:
            current_task.set(task)
            current_tool.set(tool)
            probe.tell("mcp-over", call=facts["call"])
        if is_done(result):
            probe.tell("mcp-applied", **facts)
            probe.reach("applied", place)
        return result

    def _call(self, name: str, arguments: Any) -> Call:
        probe = self._probe
        return self._handover.take(name, arguments) or Call(
            name, arguments, probe.settings["process"], "-", new_place(probe, "-", name), (), None
        )
