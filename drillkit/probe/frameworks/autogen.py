"""AutoGen's AgentChat teams, GraphFlow among them. An agent's turn is a task.

The program stores what `save_state` gives it, so there is no point at which a save is known to
be done. The start of the next turn or run stands in.
"""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from types import ModuleType
from typing import Any

from ..adapters import Flow, Framework, FrameworkAdvice, Probe, install_hooks, is_nested

NAME = "AutoGen"
_CHAT = "autogen_agentchat.teams._group_chat"


def attach(probe: Probe, _: ModuleType) -> None:
    flow, loaded, threads = Flow(probe, NAME), set[str](), dict[str, str]()
    rounds = Counter[str]()

    async def run_stream(run: Any, team: Any, **options: Any) -> AsyncIterator[Any]:
        thread = threads[team._team_id] = _thread(team)
        with flow.run(thread, team._participant_names, "save_state", team._team_id in loaded):
            async with contextlib.aclosing(run(team, **options)) as messages:
                async for message in messages:
                    yield message

    async def next_round(choose: Any, manager: Any, *args: Any, **options: Any) -> None:
        """The agents that it picks run side by side, even if one ends before another begins."""
        rounds[manager.id.key] += 1
        await choose(manager, *args, **options)

    async def take_turn(handle: Any, container: Any, *args: Any, **options: Any) -> Any:
        team_id, name = container.id.key, container._agent.name
        own = container._agent.on_messages_stream, container._agent.on_messages
        step = rounds[team_id] - 1
        with flow.task(threads.get(team_id), name, step, strand=team_id, functions=own):
            return await handle(container, *args, **options)

    async def save_state(save: Any, team: Any) -> Any:
        state = await save(team)
        flow.state(_thread(team), {"messages": _messages(team, state)})
        flow.stored(_thread(team), is_a_point=False, strand=team._team_id)
        return state

    async def load_state(load: Any, team: Any, state: Any) -> None:
        await load(team, state)
        if not is_nested():
            loaded.add(team._team_id)
            said = [x for x in _messages(team, state) if x["role"] in team._participant_names]
            rounds[team._team_id] = max(rounds[team._team_id], len(said))

    team = f"{_CHAT}._base_group_chat:BaseGroupChat"
    manager = f"{_CHAT}._base_group_chat_manager:BaseGroupChatManager"
    magentic = f"{_CHAT}._magentic_one._magentic_one_orchestrator:MagenticOneOrchestrator"
    hooks = {
        f"{team}.run_stream(task)": run_stream,
        f"{team}.save_state()": save_state,
        f"{team}.load_state(state)": load_state,
        f"{magentic}._orchestrate_step()": next_round,
        f"{manager}._transition_to_next_speakers()": next_round,
        f"{_CHAT}._chat_agent_container:ChatAgentContainer.handle_request(message)": take_turn,
    }
    install_hooks(probe, NAME, hooks)


def _thread(team: Any) -> str:
    """A team's id is new in every life, and its name is seldom set."""
    return f"team of {team._participant_names[0]}"


def _messages(team: Any, state: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The conversation, without the events that tell how each message came about."""
    thread = state["agent_states"][team._group_chat_manager_name].get("message_thread", ())
    messages = [
        {"role": each.get("source"), "content": each.get("content")}
        for each in thread
        if not each.get("type", "").endswith("Event")
    ]
    if _has_branches(team):  # They race, so only each agent's own messages have an order.
        ranks = {name: rank for rank, name in enumerate(team._participant_names)}
        messages.sort(key=lambda each: ranks.get(each["role"], -1))
    return messages


def _has_branches(team: Any) -> bool:
    if graph := getattr(team, "_graph", None):
        forks = [graph.get_start_nodes(), *(node.edges for node in graph.nodes.values())]
        return any(len(each) > 1 for each in forks)
    return False


FRAMEWORK = Framework(
    NAME,
    attach={"autogen_agentchat.teams": attach},
    packages=("autogen_agentchat", "autogen"),
    telemetry_off={"AUTOGEN_DISABLE_RUNTIME_TRACING": "true"},
    checkpoint_texts=('"type": "TeamState"',),  # The program itself stores this.
    advice=FrameworkAdvice(
        resume="Save only while the team is stopped: give it `max_turns=1`, and store "
        "`save_state()` after each `run()`. Store beside it whether the job is done, since a "
        "finished team that is run again starts over. A Magentic-One team cannot go on with a "
        "task, so its tools must be safe to repeat."
    ),
)
