"""Microsoft Agent Framework's workflows. An executor's handling of one message is a task."""

import contextlib
import functools
import itertools
from collections.abc import AsyncIterator
from types import ModuleType
from typing import Any, NamedTuple

from ...adapters import Flow, Probe, install_hooks, is_nested, saving
from ...imports import when_imported
from . import functions
from .state import cut

NAME = functions.NAME
_WORKFLOWS = "agent_framework._workflows"


class _Run(NamedTuple):
    thread: str
    runner: Any
    number: int
    """Of the inputs that workflows were given. Each counts its steps from 0."""


_BY_HAND = _Run("workflow", None, -1)
"""For an executor that is called outside any workflow."""


def attach(probe: Probe, _: ModuleType) -> None:
    flow, runs, inputs = Flow(probe, NAME), dict[int, _Run](), itertools.count()

    async def run_core(run: Any, workflow: Any, *args: Any, **options: Any) -> AsyncIterator[Any]:
        runner, thread = workflow._runner, _thread(workflow)
        if not options.get("responses") or id(runner.context) not in runs:
            runs[id(runner.context)] = _Run(thread, runner, next(inputs))
        storage = options.get("checkpoint_storage")
        storage = storage or runner.context._get_effective_checkpoint_storage()
        saver, resumes = storage and type(storage).__name__, bool(options.get("checkpoint_id"))
        with flow.run(thread, workflow.executors, saver, resumes):
            async with contextlib.aclosing(run(workflow, *args, **options)) as events:
                async for event in events:
                    yield event

    async def execute(handle: Any, executor: Any, *args: Any, **options: Any) -> Any:
        context = options.get("runner_context") or args[3]
        thread, runner, number = runs.get(id(context), _BY_HAND)
        own = getattr(executor, "_original_func", None), *executor._handlers.values()
        step = runner and runner._iteration
        with flow.task(thread, executor.id, step, strand=number, functions=own):
            return await handle(executor, *args, **options)

    async def create_checkpoint(create: Any, *args: Any, **options: Any) -> Any:
        """Storage is a protocol, with no class to hook. This is the one caller of its `save`."""
        with saving():
            checkpoint = await create(*args, **options)
        thread, _, number = runs.get(id(args[0]), _BY_HAND)
        if not is_nested():
            shared = (options.get("state") or args[3]).export_state()
            flow.state(thread, {x: y for x, y in shared.items() if not x.startswith("_")}, cut)
        flow.stored(thread, strand=number)
        return checkpoint

    context = f"{_WORKFLOWS}._runner_context:InProcRunnerContext"
    hooks = {
        f"{_WORKFLOWS}._workflow:Workflow._run_core(checkpoint_id, checkpoint_storage)": run_core,
        f"{_WORKFLOWS}._executor:Executor.execute(runner_context)": execute,
        f"{context}.create_checkpoint(state)": create_checkpoint,
    }
    install_hooks(probe, NAME, hooks)
    when_imported(functions.MODULE, functools.partial(functions.attach, probe))


def _thread(workflow: Any) -> str:
    is_made_up = workflow.name.startswith("WorkflowBuilder-")  # It is new in every life.
    return f"workflow from {workflow.start_executor_id}" if is_made_up else str(workflow.name)
