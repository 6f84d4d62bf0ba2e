"""The calls of MCP tools on the target's own servers, and which of them are effects themselves."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from drillkit.records.attempts import CALL, READS, TOOL, Attempt, Disposition
from drillkit.records.history import Life, McpTool, ToolRun
from drillkit.records.points import OUTSIDE
from drillkit.scenario.keys.tools import Tool
from drillkit.scenario.schema import Scenario
from drillkit.trial.messages import Message, source_in
from drillkit.trial.senders import Sender, Senders


class _Open(NamedTuple):
    tool: McpTool
    sender: Sender
    is_being_served: bool
    """The sender is its server's process, and not its client's."""


class McpCalls:
    """Those of one process and its children, as their probes tell them."""

    def __init__(self, senders: Senders) -> None:
        self._senders = senders
        self._hints: dict[tuple[str, str], Any] = {}
        self._open: dict[str, _Open] = {}
        self.attempts: list[Attempt] = []
        self.tools: dict[McpTool, None] = {}

    def take(self, message: Message, pid: int) -> None:
        """Raises ValueError or KeyError for what no probe writes."""
        event, at, facts, _ = message
        match event, facts:
            case "mcp-listed", {"server": str(server), "hints": dict(hints)}:
                self._hints |= {(server, name): hint for name, hint in hints.items()}
            case "mcp-sent" | "mcp-serving", {"call": str(call), "task": str(task)}:
                tool = self._tool_in(facts)
                sender = Sender(task, source_in(facts), tool.name, pid, at)
                self.tools[tool] = None
                self._senders.servers.update([pid] * (event == "mcp-serving"))
                if tool.is_a_stand_ins:
                    self._senders.add(str(facts["key"]), sender._replace(pid=0))
                else:
                    self._open[call] = _Open(tool, sender, event == "mcp-serving")
            case "mcp-over", {"call": str(call)}:
                self._open.pop(call, None)
            case "mcp-applied", {"task": str(task), "arguments": arguments}:
                tool = self._tool_in(facts)
                maker = {"task": task, "tool": tool.name, "source": source_in(facts), "at": at}
                what = {"service": TOOL, "method": CALL, "path": f"/{tool.name}"}
                self.attempts.append(Attempt.model_validate(what | maker | {"content": arguments}))
            case _:
                raise ValueError(event)

    def forget_child(self, pid: int) -> None:
        self._open = {call: x for call, x in self._open.items() if x.sender.pid != pid}

    def tool_behind(self, sender: Sender) -> str | None:
        """For a request from a server that does not say which call it is serving."""
        return tool.name if (tool := self._served_by(sender.pid, None)) else None

    def wrote(self, pid: int, task: str | None) -> None:
        """A process has written to a watched file or database."""
        if tool := self._served_by(pid, None if task == OUTSIDE else task):
            self.tools[tool.model_copy(update={"writes_to_a_store": True})] = None

    def _served_by(self, pid: int, task: str | None) -> McpTool | None:
        """None also if it could be either of two, since a wrong guess would hide an effect."""
        calls = [x for x in self._open.values() if task in (None, x.sender.task)]
        fitting = [x for x in calls if x.is_being_served and x.sender.pid == pid]
        served = {x.tool for x in calls if x.is_being_served}
        fitting = fitting or [x for x in calls if x.sender.pid != pid and x.tool not in served]
        return fitting[0].tool if len({x.tool.name for x in fitting}) == 1 else None

    def _tool_in(self, facts: dict[str, Any]) -> McpTool:
        hint = self._hints.get((str(facts["server"]), str(facts["name"])))
        more = {"hint": hint, "is_a_stand_ins": facts.get("is_to_a_stand_in", False)}
        return McpTool.model_validate(facts | more)


def with_calls_settled(
    attempts: Sequence[Attempt], lives: Sequence[Life], scenario: Scenario
) -> Iterator[Attempt]:
    """A call is an effect unless its tool only reads, or a stand-in has seen what the tool does.

    The scenario's mark overrules both.
    """
    tools = [tool for life in lives for tool in life.mcp_tools]
    if not tools:
        yield from attempts
        return
    attempts = [_laid_at_its_call(each, lives, scenario) for each in attempts]
    seen = {x.tool for x in attempts if x.service != TOOL and x.disposition not in READS}
    seen |= {tool.name for tool in tools if tool.writes_to_a_store}
    for attempt in attempts:
        alike = [x for x in tools if attempt.method == CALL and attempt.path == f"/{x.name}"]
        if attempt.service != TOOL:
            yield _marked(attempt, _mark_of(alike, scenario.tools))
        elif not (alike := [x for x in alike if not x.is_a_stand_ins]):
            yield attempt
        elif mark := _mark_of(alike, scenario.tools):
            yield _marked(attempt, mark)
        elif alike[0].name not in seen:
            # Of two servers with such a tool, only what both promise holds.
            hints = {x.server: x.hint for x in sorted(alike, key=lambda x: bool(x.hint))}
            agreed = set(hints.values())
            yield _marked(attempt, agreed.pop() if len(agreed) == 1 else None)


def _mark_of(alike: Sequence[McpTool], marks: Mapping[str, Tool]) -> str | None:
    names = (name for tool in alike for name in (tool.name, tool.within) if name)
    return next((marks[name].mark for name in names if name in marks), None)


def _marked(attempt: Attempt, mark: str | None) -> Attempt:
    if not mark or attempt.disposition not in (Disposition.APPLIED, *READS):
        return attempt
    disposition = Disposition.READ if mark == "read-only" else Disposition.APPLIED
    return attempt.model_copy(update={"disposition": disposition, "counts_once": mark != "effect"})


def _laid_at_its_call(attempt: Attempt, lives: Sequence[Life], scenario: Scenario) -> Attempt:
    """A server that is a process of its own does not know which task it is working for."""
    if attempt.task != OUTSIDE or attempt.process not in scenario.own_servers.values():
        return attempt
    own = {x.server for life in lives for x in life.mcp_tools if not x.is_a_stand_ins}
    calls = {
        (call.name, call.task)
        for life in lives
        for call in life.tools
        if call.server in own and attempt.tool in (None, call.name)
        if call.started <= attempt.at <= _end_of(call, life)
    }
    if len(calls) != 1:
        return attempt
    return attempt.model_copy(update=dict(zip(("tool", "task"), *calls, strict=True)))


def _end_of(call: ToolRun, life: Life) -> float:
    return call.ended or (call.started if call.error else life.ended)
