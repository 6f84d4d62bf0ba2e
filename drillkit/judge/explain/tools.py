"""Tools whose work the drill cannot see, or that did not get to do it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from drillkit.common.wording import listing, shortened
from drillkit.records.attempts import TOOL, Attempt, Disposition
from drillkit.records.history import History, ToolRun
from drillkit.scenario.schema import Scenario

_WRITES = (Disposition.APPLIED, Disposition.REPLAYED, Disposition.COMMITTED)
_ERROR_WIDTH = 160


class Trouble(NamedTuple):
    tool: str
    what: str
    """In words that follow the tool's name."""
    is_constant: bool
    """No call of the tool went well."""


def troubled_tools(*histories: History) -> list[Trouble]:
    """Those that raised, returned an error, or got only a stand-in's empty answers."""
    calls: dict[str, list[str]] = {}
    for history in histories:
        for call in history.last.tools:
            if (trouble := _trouble(call, history)) or call.ended:
                calls.setdefault(call.name, []).append(trouble)
    return [
        Trouble(name, next(filter(None, troubles)), all(troubles))
        for name, troubles in sorted(calls.items())
        if any(troubles)
    ]


def asked_in_vain(*histories: History) -> list[Attempt]:
    """Reads from outside any tool, of services that gave nothing but empty answers."""
    attempts = [each for history in histories for each in history.attempts]
    useful = {each.service for each in attempts if not each.is_unanswered}
    return [each for each in attempts if not (each.tool or each.service in useful)]


def emptiness_in_words(asked: Iterable[Attempt]) -> str:
    requests = dict.fromkeys(f"{each.method} {each.service}{each.path}" for each in asked)
    return f"got only an empty answer to {listing(list(requests), 2)}"


def tool_notes(scenario: Scenario, baselines: Sequence[History]) -> Iterator[str]:
    if asked := asked_in_vain(*baselines):
        yield (
            f"With no kill, the target {emptiness_in_words(asked)}. So this verdict does not cover "
            "what it does with a real one. Give the service a route with a `reply`."
        )
    for tool, what, is_constant in troubled_tools(*baselines):
        if not is_constant:
            yield f"With no kill, a call of the tool {tool} {what}. Others went well."
            continue
        cure = "Check its `result`" if tool in scenario.stubs else "Stub it under `tools:`"
        yield (
            f"With no kill, the tool {tool} {what}. So this verdict covers an error path, and not "
            f"the tool's real work. {cure}, or give it what it needs."
        )
    called = {call.name for each in baselines for call in each.last.tools}
    known = called.union(*(each.last.tools_offered for each in baselines))
    for name in sorted(scenario.stubs.keys() - called):
        if name in known:
            yield f"No run with no kill called the tool {name}, so its stub was not used."
        else:
            near = "".join(f" Did you mean {x}?" for x in get_close_matches(name, known, n=1))
            yield f"The scenario stubs {name}, but no tool of that name showed.{near}"


def mcp_notes(scenario: Scenario, baselines: Sequence[History]) -> Iterator[str]:
    """How the calls to the target's own servers were judged, where no mark says."""
    tools = [x for each in baselines for x in each.last.mcp_tools if not x.is_a_stand_ins]
    calls = {x.path[1:] for each in baselines for x in each.attempts if x.service == TOOL}
    failing = {each.tool for each in troubled_tools(*baselines) if each.is_constant}
    for server in sorted({tool.server for tool in tools}):
        own = [x for x in tools if x.server == server and x.name not in failing]
        hints = {x.name: x.hint for x in sorted(own, key=lambda x: (x.name, bool(x.hint)))}
        marked = {x.name for x in own if {x.name, x.within} & scenario.tools.keys()}
        hinted = {name: f"{name} is {hint}" for name, hint in hints.items() if hint}
        if taken := [said for name, said in hinted.items() if name in calls - marked]:
            yield (
                f"The word of the MCP server {server} is taken that {listing(taken, 12)}. "
                "A mark under `tools:` overrules it."
            )
        if overruled := [said for name, said in hinted.items() if name in marked]:
            yield (
                f"The MCP server {server} says that {listing(overruled, 12)}, but the scenario's "
                "mark is what counts."
            )
        seen = (x for x in hints if x not in calls | marked)
        if names := [f"{x} (hinted {hints[x]})" if hints[x] else x for x in seen]:
            yield (
                f"For {listing(names, 12)} on the MCP server {server}, what reached the services "
                "is compared, and not the call. To count calls too, mark the tool as an `effect`."
            )


def _trouble(call: ToolRun, history: History) -> str:
    error = shortened(" ".join(call.error.split()), _ERROR_WIDTH).rstrip(".")
    asked = [
        each
        for each in history.attempts
        if (each.tool, each.task) == (call.name, call.task)
        and call.started <= each.at <= (call.ended or each.at)
    ]
    if not (asked and (error or call.ended) and all(each.is_unanswered for each in asked)):
        return error
    return emptiness_in_words(asked) + f", and {error}" * bool(error)


def unobserved(baseline: History) -> set[str]:
    """The tools that ran, and of which no call had an effect. An MCP server's are all judged."""
    served = {name for tool in baseline.last.mcp_tools for name in (tool.name, tool.wrapper)}
    calls = [call for call in baseline.last.tools if call.ended and call.name not in served]
    return {x.name for x in calls} - {x.name for x in calls if _has_effect(x, baseline)}


def repeated_unobserved(trial: History, baseline: History) -> tuple[str, ...]:
    again = _finished(trial) - _finished(baseline)
    return tuple(sorted(again.keys() & unobserved(baseline))) if again else ()


def _finished(history: History) -> Counter[str]:
    return Counter(call.name for life in history.lives for call in life.tools if call.ended)


def _has_effect(call: ToolRun, history: History) -> bool:
    return any(
        each.disposition in _WRITES
        and f"{each.task}/".startswith(f"{call.task}/")
        and (call.started <= each.at <= (call.ended or 0) or not each.at)  # A file has no time.
        for each in history.attempts
    )
