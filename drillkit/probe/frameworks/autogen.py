"""AutoGen's AgentChat teams, GraphFlow among them. An agent's turn is a task.

The program stores what `save_state` gives it, so there is no point at which a save is known to
be done. The start of the next turn or run stands in.
"""

import contextlib
from collections.abc import AsyncIterator, Mapping
from types import ModuleType
from typing import Any

from ..core import Probe, current_task
from .flow import Flow
from .seams import install

NAME = "AutoGen"
_THREAD = "team"
_CHAT = "autogen_agentchat.teams._group_chat"


def attach(probe: Probe, _: ModuleType) -> None:
    flow, loaded = Flow(probe, NAME), set[int]()

    async def run_stream(run: Any, team: Any, **options: Any) -> AsyncIterator[Any]:
        with flow.run(_THREAD, team._participant_names, "save_state", id(team) in loaded):
            async with contextlib.aclosing(run(team, **options)) as messages:
                async for message in messages:
                    yield message

    async def take_turn(handle: Any, container: Any, *args: Any, **options: Any) -> Any:
        with flow.task(_THREAD, container._agent.name):
            return await handle(container, *args, **options)

    async def save_state(save: Any, team: Any) -> Any:
        state = await save(team)
        flow.state(_THREAD, {"messages": _messages(team, state)})
        flow.stored(_THREAD, is_a_point=False)
        return state

    async def load_state(load: Any, team: Any, state: Any) -> None:
        await load(team, state)
        if not current_task.get():
            loaded.add(id(team))
            said = [x for x in _messages(team, state) if x["role"] in team._participant_names]
            flow.go_on_from(_THREAD, len(said))

    team = f"{_CHAT}._base_group_chat:BaseGroupChat"
    hooks = {
        f"{team}.run_stream(task)": run_stream,
        f"{team}.save_state()": save_state,
        f"{team}.load_state(state)": load_state,
        f"{_CHAT}._chat_agent_container:ChatAgentContainer.handle_request(message)": take_turn,
    }
    install(probe, NAME, hooks)


def _messages(team: Any, state: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The conversation, without the events that tell how each message came about."""
    thread = state["agent_states"][team._group_chat_manager_name].get("message_thread", ())
    return [
        {"role": each.get("source"), "content": each.get("content")}
        for each in thread
        if not each.get("type", "").endswith("Event")
    ]
