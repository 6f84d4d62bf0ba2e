"""The calls of a life's tools, and the effects among them."""

from collections.abc import Container, Mapping

from drillkit.records.attempts import CALL, TOOL, Attempt
from drillkit.records.history import ToolRun
from drillkit.records.source import Stack
from drillkit.scenario.keys.tools import Tool
from drillkit.trial.messages import Message, source_in


class ToolCalls:
    def __init__(self) -> None:
        self._calls: dict[str, ToolRun] = {}
        self._sources: dict[str, Stack] = {}

    @property
    def runs(self) -> tuple[ToolRun, ...]:
        return tuple(self._calls.values())

    def take(self, message: Message) -> None:
        """Raises ValueError or KeyError for what no probe writes."""
        event, at, facts, _ = message
        match event, facts:
            case "tool", {"call": str(call)}:
                self._sources[call] = source_in(facts)
                self._calls[call] = ToolRun.model_validate(facts | {"started": at})
            case "tool-ended", {"call": str(call)}:
                self._calls[call] = self._calls[call].model_copy(update={"ended": at})
            case "tool-failed", {"call": str(call), "error": str(error)}:
                self._calls[call] = self._calls[call].model_copy(update={"error": error})
            case _:
                raise ValueError(event)

    def attempts(self, tools: Mapping[str, Tool], wrappers: Container[str | None]) -> list[Attempt]:
        """`wrappers` are the tools that only call one of an MCP server, which counts instead."""
        return [
            Attempt(
                service=TOOL,
                method=CALL,
                path=f"/{call.name}",
                content=call.arguments,
                counts_once=tools[call.name].mark == "idempotent",
                task=call.task,
                source=self._sources[number],
                at=call.ended,
            )
            for number, call in self._calls.items()
            if call.ended and call.name in tools and tools[call.name].is_effect
            if not (call.server or call.name in wrappers)
        ]
