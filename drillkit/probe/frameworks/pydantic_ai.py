"""Pydantic AI. Unless it has a ConversationStore, the program itself stores the messages.

There is then no point at which a save is known to be done, and the state is what it last asked for.
"""

import contextlib
import functools
import importlib.util
import re
import sys
from collections.abc import AsyncIterator, Iterable, Iterator
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from ..adapters import Framework, FrameworkAdvice, Probe, install_hooks, saving
from ..adapters.agents import AgentRun, Agents, Step, index_among
from ..adapters.conversation import Conversation
from ..adapters.engines import is_in_a_workflow
from ..adapters.tools import ToolCall, body_or_stub, recording
from ..core import is_saving, setting

NAME = "Pydantic AI"
_GRAPH = "pydantic_ai._agent_graph"
_MADE_UP_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}")
_KINDS_OF_PART = ("user-prompt", "text", "thinking", "tool-call", "tool-return", "retry-prompt")
_HAVE_MESSAGES = ("run:AgentRun", "run:AgentRunResult", "result:StreamedRunResult")

_shown_name: ContextVar[str | None] = ContextVar("drillkit_shown_name", default=None)
"""A toolset may rename a tool for the model."""


def attach(probe: Probe, _: ModuleType) -> None:
    agents, runs, streams = Agents(probe, NAME), dict[str, AgentRun](), dict[str, Step]()
    unfollowed = AgentRun(agents, "", is_followed=False)

    @contextlib.contextmanager
    def following(state: Any, name: str) -> Iterator[AgentRun]:
        is_named = not _MADE_UP_ID.fullmatch(state.conversation_id)
        thread = state.conversation_id if is_named else f"agent {name}"
        with agents.run(thread, [name], "message history") as run:
            runs[state.run_id] = runs[state.conversation_id] = run
            run.go_on_from(_conversation(state.message_history).turns)
            yield run

    @contextlib.asynccontextmanager
    async def open_run(start: Any, prepared: Any) -> AsyncIterator[Any]:
        with following(prepared.state, prepared.agent_name) as run:
            async with start(prepared) as own:
                yield own
            run.waits_for(_deferred_by(own.result))

    @contextlib.asynccontextmanager
    async def iterate(start: Any, *args: Any, **options: Any) -> AsyncIterator[Any]:
        """For older versions. Under this hook, `iter` cannot name an agent after its variable."""
        async with start(*args, **options) as own:
            with following(own.ctx.state, args[0].name or "agent") as run:
                yield own
                run.waits_for(_deferred_by(own.result))

    def turn(ctx: Any) -> Step:
        return runs.get(ctx.state.run_id, unfollowed).turn(ctx.deps.agent.name or "agent")

    async def request(make: Any, node: Any, ctx: Any) -> Any:
        with turn(ctx):
            return await make(node, ctx)

    @contextlib.asynccontextmanager
    async def stream(start: Any, node: Any, ctx: Any) -> AsyncIterator[Any]:
        with turn(ctx) as streams[ctx.state.run_id]:
            async with start(node, ctx) as events:
                streams[ctx.state.run_id].step_aside()
                yield events

    async def prepare_tools(prepare: Any, manager: Any, ctx: Any) -> Any:
        prepared = await prepare(manager, ctx)
        tools = (prepared.tools or {}).items()
        probe.offer(x for x, tool in tools if tool.tool_def.kind in ("function", "unapproved"))
        return prepared

    def step_of(validated: Any) -> Step:
        ctx, name = validated.ctx, validated.call.tool_name
        if streaming := streams.pop(ctx.run_id, None):  # `run_stream` has not yet left it.
            streaming.end()
        reply = next((x for x in reversed(ctx.messages) if x.kind == "response"), None)
        calls = [(x.tool_call_id, x.tool_name) for x in reply.tool_calls] if reply else []
        index = index_among(validated.call.tool_call_id, calls)
        return runs.get(ctx.run_id, unfollowed).call(name, _functions(validated.tool), index)

    async def hand_in(execute: Any, manager: Any, validated: Any, **options: Any) -> Any:
        """An output function or a validator may act, or run another agent."""
        with step_of(validated):
            return await execute(manager, validated, **options)

    async def execute(execute: Any, manager: Any, validated: Any, **options: Any) -> Any:
        name = validated.call.tool_name
        body = functools.partial(execute, manager, validated, **options)
        with step_of(validated), setting(_shown_name, name):
            if _functions(validated.tool):
                return await body()
            # What another kind of toolset does in a workflow may be a replay.
            answer = body_or_stub if is_in_a_workflow() else _call
            return await answer(probe, ToolCall(name, validated.validated_args), body)

    async def call_function(run: Any, toolset: Any, *args: Any, **options: Any) -> Any:
        """A call that comes this far has been approved. In Temporal, this is the activity."""
        given = dict(zip(("name", "tool_args", "ctx", "tool"), args, strict=False)) | options
        name = _shown_name.get() or given["name"]
        call = ToolCall(name, given["tool_args"], _functions(given["tool"]))
        return await _call(probe, call, lambda: run(toolset, *args, **options))

    def keep(messages: Any, conversation_id: str) -> AgentRun:
        run = runs.get(conversation_id, unfollowed)
        is_named = run.thread == conversation_id
        # Which of those that open alike comes last is chance, once they overlap.
        if run.is_followed and (is_named or not agents.have_overlapped):
            own = _conversation(messages)
            run.state(run.thread if is_named else f"{run.thread}, prompt {own.opening}", own)
        return run

    def all_messages(get: Any, holder: Any, **options: Any) -> Any:
        messages = get(holder, **options)
        if messages and not is_saving.get():
            keep(messages, messages[-1].conversation_id).stored(is_a_point=False)
        return messages

    def new_messages(get: Any, holder: Any, **options: Any) -> Any:
        holder.all_messages()
        return get(holder, **options)

    async def save(store: Any, own: Any, conversation: Any, **options: Any) -> Any:
        with saving():
            whole = getattr(conversation, "conversation", conversation)
            # First, since a kill may come between the store's commit and its answer.
            run = keep(whole.messages, whole.conversation_id)
            entries = await store(own, conversation, **options)
        run.stored()
        return entries

    hooks: dict[str, Any] = {
        f"{_GRAPH}:ModelRequestNode._make_request(ctx)": request,
        f"{_GRAPH}:ModelRequestNode.stream(ctx)": stream,
        "pydantic_ai.tool_manager:ToolManager.for_run_step(ctx)": prepare_tools,
        "pydantic_ai.tool_manager:ToolManager._raw_execute(validated)": execute,
        "pydantic_ai.tool_manager:ToolManager.execute_output_tool_call(validated)": hand_in,
        "pydantic_ai.toolsets.function:FunctionToolset.call_tool(tool_args, tool)": call_function,
        **{f"pydantic_ai.{each}.all_messages()": all_messages for each in _HAVE_MESSAGES},
        **{f"pydantic_ai.{each}.new_messages()": new_messages for each in _HAVE_MESSAGES},
    }
    if hasattr(sys.modules["pydantic_ai.agent"], "_PreparedAgentRun"):
        hooks["pydantic_ai.agent:_PreparedAgentRun.open()"] = open_run
    else:
        hooks["pydantic_ai.agent:Agent.iter()"] = iterate
    if importlib.util.find_spec("pydantic_ai.conversation_store"):
        hooks["pydantic_ai.conversation_store:ConversationStore.save(conversation)"] = save
    install_hooks(probe, NAME, hooks)


def _deferred_by(result: Any) -> list[str]:
    if type(asked := result and result.output).__name__ != "DeferredToolRequests":
        return []
    return [each.tool_name for each in (*asked.approvals, *asked.calls)]


async def _call(probe: Probe, call: ToolCall, body: Any) -> Any:
    with recording(probe, call):
        call.returned(result := await body_or_stub(probe, call, body))
    return result


def _functions(tool: Any) -> tuple[Any, ...]:
    """None for a tool of another kind of toolset."""
    while hasattr(tool, "source_tool"):
        tool = tool.source_tool
    if not (call := getattr(tool, "call_func", None)):
        return ()
    return (getattr(getattr(call, "__self__", None), "function", call),)


def _conversation(messages: Iterable[Any]) -> Conversation:
    conversation = Conversation()
    for part in (part for message in messages for part in message.parts):
        if part.part_kind == "user-prompt":
            conversation.said("user", part.content)
        elif part.part_kind == "text":
            conversation.said("assistant", part.content)
        elif part.part_kind == "tool-call":
            conversation.called(part.tool_name, part.args)
        elif part.part_kind == "tool-return":
            conversation.returned(part.tool_name, part.model_response_str())
        elif part.part_kind == "retry-prompt":
            conversation.returned(part.tool_name, part.model_response())
    return conversation


FRAMEWORK = Framework(
    NAME,
    attach={"pydantic_ai": attach},
    packages=("pydantic_ai", "pydantic_graph"),
    telemetry_off={
        "PYDANTIC_AI_NO_VERSION_CHECK": "1",
        "PYDANTIC_AI_NO_BANNER": "1",
        "LOGFIRE_SEND_TO_LOGFIRE": "false",
    },
    checkpoint_texts=tuple(f'"part_kind": "{each}"' for each in _KINDS_OF_PART),
    has_turns=True,
    advice=FrameworkAdvice(
        resume="Drive the run with `agent.iter`, and store the messages after each node, with "
        "the `request` of a `ModelRequestNode` that is yet to run. On a start, pass them as "
        "`message_history` with no prompt.",
        asks="raises `ApprovalRequired` or `CallDeferred`",
        same_thread="Make the `conversation_id` from the job, or store it before the run.",
        on_call_ids="`ctx.tool_call_id` is a key only if the model's reply was stored before the "
        "tool ran.",
    ),
)
