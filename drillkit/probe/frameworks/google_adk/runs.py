"""Turns, calls of tools, and the nodes and agents that the program has written itself.

An agent or a workflow that only arranges others is no task. What it runs side by side is a branch.
"""

import contextlib
import functools
import inspect
import re
import sys
from collections.abc import AsyncGenerator, Callable, Iterator
from types import ModuleType
from typing import Any

from ...adapters import Probe, install_hooks
from ...adapters.agents import Agents, Step, apart, index_among
from ...core import label

NAME = "Google ADK"
_TOOLS = "google.adk.flows.llm_flows.tools"
_ASKS_FOR_CONFIRMATION = "adk_request_confirmation"

Events = AsyncGenerator[Any, None]


@functools.cache
def agents_of(probe: Probe) -> Agents:
    return Agents(probe, NAME)


def attach(probe: Probe, _: ModuleType) -> None:
    agents, indexes = agents_of(probe), dict[int, int | None]()

    async def run_async(start: Any, runner: Any, **options: Any) -> Events:
        team, service = list(_team(runner.agent, set())), runner.session_service
        probe.offer(name for each in team for name in _tool_names(each))
        is_kept, names = is_durable(service), [x.name for x in team if _is_a_step(probe, x)]
        session = f"{options['user_id']}/{options['session_id']}"
        thread = session if is_kept else f"agent {runner.agent.name}"
        saver, asked = type(service).__name__ if is_kept else None, dict[str, str]()
        with agents.run(thread, set(names), saver) as run:
            async with contextlib.aclosing(start(runner, **options)) as events:
                async for event in events:
                    asked |= _questions_in(event)
                    yield event
            run.waits_for(asked.values())

    def call_llm(ask: Any, flow: Any, context: Any, request: Any, *args: Any) -> Events:
        probe.offer(name for name, tool in request.tools_dict.items() if is_recorded(tool))
        turn = agents.current().turn(context.agent.name, branch=branch_of(context))
        return _as_a_step(turn, ask(flow, context, request, *args), lambda x: not x.partial)

    def run_agent(run: Any, agent: Any, parent_context: Any, impl_fn: Any) -> Events:
        if _is_an_llm_agent(agent) or not _is_a_step(probe, agent):
            return run(agent, parent_context, impl_fn)  # type: ignore[no-any-return]
        step = agents.current().turn(agent.name, _functions(agent), branch_of(parent_context))
        return _as_a_step(step, run(agent, parent_context, impl_fn), lambda _: False)

    def run_node(run: Any, node: Any, *, ctx: Any, node_input: Any) -> Events:
        events: Events = run(node, ctx=ctx, node_input=node_input)
        if hasattr(node, "sub_agents") or not _is_a_step(probe, node):
            return events
        functions = _functions(node)
        step = agents.current().turn(node.name, functions, branch_of(ctx.get_invocation_context()))
        streams = inspect.isasyncgenfunction(functions[0]) or inspect.isgeneratorfunction(
            functions[0]
        )
        return _as_a_step(step, events, lambda x: not streams or x.output is not None)

    async def execute_all(execute: Any, context: Any, prepared_calls: Any, **options: Any) -> Any:
        calls = [(id(each), each.tool.name) for each in prepared_calls]
        indexes.update({own: index_among(own, calls) for own, _ in calls})
        return await execute(context, prepared_calls, **options)

    async def execute(execute: Any, context: Any, call: Any, *args: Any, **options: Any) -> Any:
        tool, index = call.tool, indexes.pop(id(call), None)
        with agents.current().call(
            tool.name, functions_of(tool), index, branch_of(context)
        ) as step:
            event = await execute(context, call, *args, **options)
            step.end(waits=is_asking(call.tool_context))
        return event

    flow = "google.adk.flows.llm_flows.base_llm_flow:BaseLlmFlow"
    hooks = {
        "google.adk.runners:Runner.run_async(user_id, session_id)": lambda *x, **y: apart(
            run_async(*x, **y)
        ),
        f"{flow}._call_llm_async(invocation_context, llm_request)": call_llm,
        "google.adk.agents.base_agent:BaseAgent._run_with_lifecycle(impl_fn)": run_agent,
        "google.adk.workflow._base_node:BaseNode.run(ctx, node_input)": run_node,
        f"{_TOOLS}._batch_executor:_execute_prepared_function_calls(prepared_calls)": execute_all,
        f"{_TOOLS}._caller:_execute_single_prepared_call(prepared_call)": execute,
    }
    install_hooks(probe, NAME, hooks)


def _as_a_step(step: Step, events: Events, is_its_result: Callable[[Any], bool]) -> Events:
    """The runner stores an event while its maker waits, so the task ends before its result."""

    async def run() -> Events:
        with step:
            async with contextlib.aclosing(events):
                async for event in events:
                    if is_its_result(event):
                        step.end(waits=bool(getattr(event, "long_running_tool_ids", None)))
                    yield event

    return apart(run())


def branch_of(holder: Any) -> str:
    """`fan/price[2]` for the `fan.price@2` of a context or an event."""
    parts = (each.partition("@") for each in (holder.branch or "").split(".") if each)
    return "/".join(
        label(x) + f"[{y}]" * bool(re.fullmatch(r"\d+", y) and y != "1") for x, _, y in parts
    )


def is_durable(service: Any) -> bool:
    return not type(service).__name__.startswith("InMemory")


def is_asking(tool_context: Any) -> bool:
    actions = tool_context.actions
    return bool(actions.requested_tool_confirmations or actions.requested_auth_configs)


def is_recorded(tool: Any) -> bool:
    """ADK's own ways to pass control on do nothing else."""
    return tool.name not in ("transfer_to_agent", "exit_loop", "set_model_response", "finish_task")


def functions_of(tool: Any) -> tuple[Any, ...]:
    return getattr(tool, "func", None), type(tool).run_async


def _functions(node: Any) -> tuple[Any, ...]:
    if tool := getattr(node, "tool", None):
        return functions_of(tool)
    names = ("_unwrapped_func", "_run_async_impl", "run_node_impl", "_run_impl")
    return tuple(filter(None, (getattr(node, each, None) for each in names)))


def _is_an_llm_agent(node: Any) -> bool:
    module = sys.modules.get("google.adk.agents.llm_agent")
    return isinstance(node, getattr(module, "LlmAgent", ()))


def _is_a_step(probe: Probe, node: Any) -> bool:
    is_of_a_function = type(node).__name__ in ("FunctionNode", "_ToolNode")
    is_a_leaf = is_of_a_function or _is_an_llm_agent(node)
    return is_a_leaf or bool(probe.sources.definition(*_functions(node)))


def _team(node: Any, seen: set[int]) -> Iterator[Any]:
    if node is None or id(node) in seen:
        return
    seen.add(id(node))
    yield node
    called = (getattr(each, "agent", None) for each in getattr(node, "tools", ()))
    nodes = getattr(getattr(node, "graph", None), "nodes", ())
    for each in (*getattr(node, "sub_agents", ()), *called, *nodes):
        yield from _team(each, seen)


def _tool_names(agent: Any) -> Iterator[str]:
    """Of its functions. The rest shows once it takes a turn."""
    for tool in getattr(agent, "tools", ()):
        if inspect.isfunction(tool) and not tool.__module__.startswith("google.adk."):
            yield tool.__name__
        elif hasattr(tool, "func") and hasattr(tool, "name") and is_recorded(tool):
            yield tool.name


def _questions_in(event: Any) -> dict[str, str]:
    """The tools that are now waited for, by the ids of their calls."""
    calls = (x for x in event.get_function_calls() if x.id in (event.long_running_tool_ids or ()))
    return {
        x.id: x.args["originalFunctionCall"]["name"] if x.name == _ASKS_FOR_CONFIRMATION else x.name
        for x in calls
    }
