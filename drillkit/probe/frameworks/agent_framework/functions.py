"""Agent Framework's `@workflow` functions. A `@step` is a task when it is not replayed."""

import contextlib
import copy
from collections.abc import AsyncIterator
from types import ModuleType
from typing import Any

from ...adapters import Flow, Probe, install_hooks, within
from .state import cut

NAME = "Agent Framework"
MODULE = "agent_framework._workflows._functional"


def attach(probe: Probe, functions: ModuleType) -> None:
    flow = Flow(probe, NAME)

    async def run_core(run: Any, workflow: Any, *args: Any, **options: Any) -> AsyncIterator[Any]:
        storage = options.get("checkpoint_storage") or workflow._checkpoint_storage
        saver, resumes = storage and type(storage).__name__, bool(options.get("checkpoint_id"))
        with flow.run(workflow.name, (), saver, resumes):
            async with contextlib.aclosing(run(workflow, *args, **options)) as events:
                async for event in events:
                    yield event

    async def execute(body: Any, workflow: Any, context: Any, message: Any) -> Any:
        flow.go_on_from(workflow.name, len(context._step_cache), context)
        result = await body(workflow, context, message)
        flow.state(workflow.name, {"return value": result, "shared": context._state}, cut)
        return result

    async def step(call: Any, wrapper: Any, /, *args: Any, **options: Any) -> Any:
        if not (context := functions.get_run_context()):
            return await call(wrapper, *args, **options)
        thread, ran = context._workflow_name, list[None]()

        def task() -> Any:
            ran.append(None)
            return flow.task(thread, wrapper.name, strand=context, functions=[wrapper._func])

        # A stored result is found by the code of the step, so the original stays as it is.
        watched = copy.copy(wrapper)
        watched._func = within(wrapper._func, task)
        watched._get_replay_identity = wrapper._get_replay_identity
        result = await call(watched, *args, **options)
        if ran and context._on_step_completed:
            flow.stored(thread, strand=context)
        return result

    hooks = {
        f"{MODULE}:FunctionalWorkflow._run_core(checkpoint_id, checkpoint_storage)": run_core,
        f"{MODULE}:FunctionalWorkflow._execute(ctx, message)": execute,
        f"{MODULE}:StepWrapper.__call__()": step,
    }
    install_hooks(probe, NAME, hooks)
