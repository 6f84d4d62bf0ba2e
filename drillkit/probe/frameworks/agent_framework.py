"""Microsoft Agent Framework's workflows. An executor's handling of one message is a task."""

import contextlib
from collections.abc import AsyncIterator
from types import ModuleType
from typing import Any

from ..core import Probe, current_task
from .flow import Flow
from .seams import install

NAME = "Agent Framework"
_THREAD = "workflow"
_WORKFLOWS = "agent_framework._workflows"


def attach(probe: Probe, _: ModuleType) -> None:
    flow, runners = Flow(probe, NAME), dict[int, Any]()

    async def run_core(run: Any, workflow: Any, *args: Any, **options: Any) -> AsyncIterator[Any]:
        runner = runners[id(workflow._runner.context)] = workflow._runner
        storage = options.get("checkpoint_storage")
        storage = storage or runner.context._get_effective_checkpoint_storage()
        saver, resumes = storage and type(storage).__name__, bool(options.get("checkpoint_id"))
        with flow.run(_THREAD, workflow.executors, saver, resumes):
            async with contextlib.aclosing(run(workflow, *args, **options)) as events:
                async for event in events:
                    yield event

    async def execute(handle: Any, executor: Any, *args: Any, **options: Any) -> Any:
        context = options.get("runner_context") or args[3]
        runner = runners.get(id(context))
        with flow.task(_THREAD, executor.id, runner and runner._iteration):
            return await handle(executor, *args, **options)

    async def create_checkpoint(create: Any, *args: Any, **options: Any) -> Any:
        """Storage is a protocol, with no class to hook. This is the one caller of its `save`."""
        checkpoint = await create(*args, **options)
        if not current_task.get():
            shared = (options.get("state") or args[3]).export_state()
            flow.state(_THREAD, {x: y for x, y in shared.items() if not x.startswith("_")})
        flow.stored(_THREAD)
        return checkpoint

    context = f"{_WORKFLOWS}._runner_context:InProcRunnerContext"
    hooks = {
        f"{_WORKFLOWS}._workflow:Workflow._run_core(checkpoint_id, checkpoint_storage)": run_core,
        f"{_WORKFLOWS}._executor:Executor.execute(runner_context)": execute,
        f"{context}.create_checkpoint(state)": create_checkpoint,
    }
    install(probe, NAME, hooks)
