"""Session services. Each event that is appended is a checkpoint."""

from types import ModuleType
from typing import Any

from ...adapters import Probe, saving
from ...adapters.agents import current_run
from ...adapters.conversation import Conversation
from ...adapters.hooks import hook_subclasses
from ...core import is_saving
from .runs import agents_of, branch_of, is_durable

_OWN_CALLS = ("adk_request_confirmation", "adk_request_credential", "adk_request_input")


def attach(probe: Probe, module: ModuleType) -> None:
    agents = agents_of(probe)

    def is_watched(service: Any) -> bool:
        """One that buffers has another behind it, which stores."""
        stores = is_durable(service) and type(service).__name__ != "BufferedSessionService"
        return stores and not is_saving.get()

    def tell(session: Any) -> Conversation:
        conversation = _conversation(session.events)
        state = {x: y for x, y in session.state.items() if not x.startswith("temp:")}
        agents.state(session.id, conversation, state=state)
        return conversation

    async def find(get: Any, service: Any, *args: Any, **options: Any) -> Any:
        """The last event of a killed life may have been stored unseen, and leave nothing to run."""
        if not is_watched(service):
            return await get(service, *args, **options)
        with saving():
            session = await get(service, *args, **options)
        if session and not options.get("config"):
            turns = tell(session).turns + sum(x.output is not None for x in session.events)
            if (run := current_run.get()) and run.thread == session.id:
                run.go_on_from(turns)
        return session

    async def append(append: Any, service: Any, *args: Any, **options: Any) -> Any:
        if not is_watched(service):
            return await append(service, *args, **options)
        with saving():
            appended = await append(service, *args, **options)
        session = options.get("session") or args[0]
        tell(session)
        if (run := current_run.get()) and run.thread == session.id:
            for event in appended if isinstance(appended, list) else [appended]:
                run.stored(branch_of(event))
        return appended

    hooks = {
        **dict.fromkeys(("create_session", "get_session"), find),
        **dict.fromkeys(("append_event", "append_events"), append),
    }
    hook_subclasses(module.BaseSessionService, hooks)


def _conversation(events: Any) -> Conversation:
    """Branches race, so only the messages within each have an order."""
    conversation = Conversation()
    for event in sorted(events, key=branch_of):
        role = "user" if event.author == "user" else "assistant"
        for part in (event.content and event.content.parts) or ():
            if part.text and not part.thought:
                conversation.said(role, part.text, name=event.author)
            elif call := part.function_call:
                arguments = None if call.name in _OWN_CALLS else call.args
                conversation.called(call.name, arguments, name=event.author)
            elif result := part.function_response:
                conversation.returned(result.name, result.response)
        if event.output is not None:
            conversation.said("node", event.output, name=event.node_info.path)
    return conversation
