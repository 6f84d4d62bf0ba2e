"""Turns, calls of function tools, and hand-offs."""

import copy
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from ...adapters import Probe, install_hooks
from ...adapters.agents import Agents, Step, index_among
from ...adapters.conversation import parsed
from ...adapters.tools import ToolCall, body_or_stub, current_call, recording
from .sessions import Sessions, conversation_of, is_durable

NAME = "OpenAI Agents SDK"
_INTERNAL = "agents.run_internal"

_turn: ContextVar[Step | None] = ContextVar("drillkit_turn", default=None)


def attach(probe: Probe, module: ModuleType) -> None:
    if not (hasattr(module, "Runner") and "agents.run_context" in sys.modules):
        return  # Many programs have a package of this name.
    agents = Agents(probe, NAME)
    sessions = Sessions(agents)

    async def follow(run: Any, agent: Any, given: Any, session: Any) -> Any:
        team = list(_team(agent, set()))
        tools = [x for each in team for x in each.tools if hasattr(x, "params_json_schema")]
        probe.offer(each.name for each in tools)
        resumes, is_kept = hasattr(given, "to_json"), is_durable(session)
        saver = "RunState" if resumes or any(each.needs_approval for each in tools) else None
        thread = str(session.session_id) if is_kept else f"agent {agent.name}"
        turns = await sessions.turns_in(session) if is_kept else 0
        if resumes:
            turns = max(turns, conversation_of(given._original_input).turns + given._current_turn)
        else:
            turns += conversation_of(given).turns
        names = {each.name for each in team}
        with agents.run(
            thread, names, type(session).__name__ if is_kept else saver, resumes
        ) as own:
            own.go_on_from(turns)
            result = await run()
            if is_kept:  # A session that only passes calls on has no method to hook.
                await sessions.turns_in(session)
            own.waits_for(each.name or "tool" for each in result.interruptions)
        return result

    async def run(run: Any, runner: Any, starting_agent: Any, input: Any, **options: Any) -> Any:
        def start() -> Any:
            return run(runner, starting_agent, input, **options)

        return await follow(start, starting_agent, input, options.get("session"))

    async def stream(run: Any, **options: Any) -> None:
        async def start() -> Any:
            await run(**options)
            return options["streamed_result"]

        given = options["run_state" if options["is_resumed_state"] else "starting_input"]
        await follow(start, options["starting_agent"], given, options["session"])

    async def take_turn(take: Any, *args: Any, **options: Any) -> Any:
        agent = (options.get("bindings") or args[1]).public_agent
        with agents.current().turn(agent.name) as turn:
            _turn.set(turn)
            return await take(*args, **options)

    async def act_on_reply(act: Any, **options: Any) -> Any:
        probe.offer(x.name for x in options["all_tools"] if hasattr(x, "params_json_schema"))
        if turn := _turn.get():
            turn.end()
        return await act(**options)

    async def hand_off(execute: Any, **options: Any) -> Any:
        with agents.current().call(options["run_handoffs"][0].handoff.tool_name):
            return await execute(**options)

    async def call(invoke: Any, batch: Any, **options: Any) -> Any:
        calls = [(x.tool_call.call_id, x.function_tool.name) for x in batch.tool_runs]
        tool, index = options["func_tool"], index_among(options["tool_call"].call_id, calls)
        with agents.current().call(tool.name, _functions(tool), index):
            return await invoke(batch, **options)

    async def invoke(invoke: Any, *, function_tool: Any, **options: Any) -> Any:
        call = ToolCall(function_tool.name, parsed(options["arguments"]), _functions(function_tool))
        if call.name in probe.settings["stubs"]:
            function_tool = copy.copy(function_tool)
            function_tool.on_invoke_tool = lambda *_: body_or_stub(probe, call, invoke)
        with recording(probe, call):
            result = await invoke(function_tool=function_tool, **options)
            call.returned(result.output)
        return result

    async def handle_error(handle: Any, **options: Any) -> Any:
        if call := current_call.get():
            call.raised(options["error"])
        return await handle(**options)

    loop, tools = f"{_INTERNAL}.run_loop", f"{_INTERNAL}.tool_execution"
    batch = f"{tools}:_FunctionToolBatchExecutor"
    streaming = "starting_input, streamed_result, starting_agent, session, is_resumed_state"
    hooks = {
        "agents.run:AgentRunner.run(starting_agent, input)": run,
        f"agents.run:start_streaming({streaming})": stream,
        "agents.run:run_single_turn(bindings)": take_turn,
        f"{loop}:run_single_turn_streamed(bindings)": take_turn,
        f"{loop}:get_single_step_result_from_response(all_tools)": act_on_reply,
        f"{_INTERNAL}.turn_resolution:execute_handoffs(run_handoffs)": hand_off,
        f"{batch}._invoke_tool_and_run_post_invoke(func_tool, tool_call)": call,
        f"{tools}:_invoke_function_tool_with_metadata(function_tool, arguments)": invoke,
        "agents.tool:maybe_invoke_function_tool_failure_error_function(error)": handle_error,
    }
    install_hooks(probe, NAME, hooks)


def _functions(tool: Any) -> tuple[Any, ...]:
    return getattr(tool, "__wrapped__", None), tool.on_invoke_tool


def _team(agent: Any, seen: set[int]) -> Iterator[Any]:
    """The agent, and all that it can hand off to or call as a tool."""
    if hasattr(agent, "_agent_ref"):
        agent = agent._agent_ref and agent._agent_ref()
    if agent is None or id(agent) in seen:
        return
    seen.add(id(agent))
    yield agent
    for each in (*agent.handoffs, *(getattr(x, "_agent_instance", None) for x in agent.tools)):
        yield from _team(each, seen)
