"""CrewAI Flows. A method of a flow is a task.

Checkpoints are written by background threads. As with LangGraph, that race is settled both ways:
a method's checkpoint is awaited, or else every one is withheld.
"""

import asyncio
import functools
import sys
from types import ModuleType
from typing import Any

from ..adapters import Flow, Framework, FrameworkAdvice, Probe, install_hooks, saving, within

NAME = "CrewAI"
_FLOW = "crewai.flow.runtime:Flow"


def attach(probe: Probe, _: ModuleType) -> None:
    flow, saves = Flow(probe, NAME), list[None]()

    async def kickoff(run: Any, own: Any, *args: Any, **options: Any) -> Any:
        # With a checkpoint or a stream, it only calls itself again.
        if getattr(options.get("from_checkpoint"), "restore_from", None) or own.stream:
            return await run(own, *args, **options)
        if resumes := bool(own._restored_from_checkpoint):
            flow.go_on_from(type(own).__name__, len(own._completed_methods))
        with flow.run(type(own).__name__, own._methods, _saver(own), resumes):
            result = await run(own, *args, **options)
            flow.state(type(own).__name__, own.state)
        return result

    async def execute(
        run: Any, own: Any, name: str, method: Any, *args: Any, **options: Any
    ) -> Any:
        is_ahead = bool(own.checkpoint and own._completed_methods)
        facts: dict[str, Any] = {"ahead_of_saves": is_ahead, "functions": [own._methods.get(name)]}
        task = functools.partial(flow.task, type(own).__name__, name, **facts)
        before = len(saves)
        result = await run(own, name, within(method, task), *args, **options)
        if own.checkpoint:
            await asyncio.to_thread(sys.modules["crewai.events.event_bus"].crewai_event_bus.flush)
        if len(saves) > before:
            flow.stored(type(own).__name__)
        return result

    def checkpoint(save: Any, *args: Any, **options: Any) -> None:
        if not probe.withholding:
            persist(save, *args, **options)

    def persist(save: Any, *args: Any, **options: Any) -> None:
        with saving():
            save(*args, **options)
        saves.append(None)

    hooks = {
        f"{_FLOW}.kickoff_async(from_checkpoint)": kickoff,
        f"{_FLOW}._execute_method(method_name, method)": execute,
        "crewai.state.checkpoint_listener:_do_checkpoint(state)": checkpoint,
        "crewai.flow.persistence.decorators:PersistenceDecorator.persist_state()": persist,
    }
    install_hooks(probe, NAME, hooks)


def _saver(own: Any) -> str | None:
    definition = own._definition
    persists = definition.persist or any(each.persist for each in definition.methods.values())
    return "CheckpointConfig" if own.checkpoint else "@persist" if persists else None


FRAMEWORK = Framework(
    NAME,
    attach={"crewai": attach},
    packages=("crewai",),
    telemetry_off={
        "CREWAI_DISABLE_TELEMETRY": "true",
        "CREWAI_DISABLE_TRACKING": "true",
        "CREWAI_DISABLE_VERSION_CHECK": "true",
        "CREWAI_TRACING_ENABLED": "false",
    },
    checkpointers=("crewai.flow.persistence.", "crewai.state."),
    advice=FrameworkAdvice(
        resume="`@persist` restores the state but runs every method again, and checkpoints are "
        "written in the background. Give each request a key made from the input alone, or have a "
        "method return at once when the state shows that it is done."
    ),
)
