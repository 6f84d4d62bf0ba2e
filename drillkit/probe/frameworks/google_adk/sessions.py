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
    agents, are_trimmed = agents_of(probe), set[str]()

    def is_watched(service: Any) -> bool:
        """One that buffers has another behind it, which stores."""
        stores = is_durable(service) and type(service).__name__ != "BufferedSessionService"
        return stores and not is_saving.get()

    def tell(session: Any) -> int:
        """Returns how many turns it has had."""
        conversation, outputs = _conversation(session.events), _outputs(session.events)
        state = {x: y for x, y in session.state.items() if not x.startswith("temp:")}
        agents.state(_thread(session), conversation, state=state, outputs=outputs)
        return conversation.turns + len(outputs)

    async def find(get: Any, service: Any, *args: Any, **options: Any) -> Any:
        """The last event of a killed life may have been stored unseen, and leave nothing to run."""
        if not is_watched(service):
            return await get(service, *args, **options)
        with saving():
            session = await get(service, *args, **options)
        if session and options.get("config"):
            are_trimmed.add(_thread(session))
        elif session and session.events:  # One that was never used is no thread.
            turns = tell(session)
            if (run := current_run.get()) and run.thread == _thread(session):
                run.go_on_from(turns)
        return session

    async def append(append: Any, service: Any, *args: Any, **options: Any) -> Any:
        if not is_watched(service):
            return await append(service, *args, **options)
        session = options.get("session") or args[0]
        with saving():
            appended = await append(service, *args, **options)
            if _thread(session) in are_trimmed:
                ids = {"app_name": session.app_name, "user_id": session.user_id}
                session = await service.get_session(**ids, session_id=session.id) or session
        tell(session)
        if (run := current_run.get()) and run.thread == _thread(session):
            for event in appended if isinstance(appended, list) else [appended]:
                run.stored(branch_of(event))
        return appended

    hooks = {
        **dict.fromkeys(("create_session", "get_session"), find),
        **dict.fromkeys(("append_event", "append_events"), append),
    }
    hook_subclasses(module.BaseSessionService, hooks)


def _thread(session: Any) -> str:
    return f"{session.user_id}/{session.id}"


def _conversation(events: Any) -> Conversation:
    """Without how ADK asks for an answer. Branches race, so only each one's messages keep order."""
    conversation = Conversation()
    for event in sorted(events, key=branch_of):
        role = "user" if event.author == "user" else "assistant"
        is_a_nodes_input = role == "user" and event.node_info.path  # It is never stored.
        unconfirmed = event.actions.requested_tool_confirmations
        for part in (event.content and event.content.parts) or ():
            if part.text and not (part.thought or is_a_nodes_input):
                conversation.said(role, part.text, name=event.author)
            elif (call := part.function_call) and call.name not in _OWN_CALLS:
                conversation.called(call.name, call.args, name=event.author)
            elif (result := part.function_response) and result.id not in unconfirmed:
                conversation.returned(result.name, result.response)
    return conversation


def _outputs(events: Any) -> dict[str, Any]:
    """The last of each node of a workflow, since a resume appends those that it replays."""
    outputs = {x.node_info.path: x.output for x in events if x.output is not None}
    of_agents = {x.node_info.path for x in events if x.node_info.message_as_output}
    return {path: output for path, output in outputs.items() if path not in of_agents}
