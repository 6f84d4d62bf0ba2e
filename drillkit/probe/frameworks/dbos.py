"""DBOS workflows. A step is a task when it really runs, and not when it is replayed."""

import contextlib
import functools
import inspect
import sys
import threading
from collections import defaultdict
from collections.abc import Awaitable
from types import ModuleType
from typing import Any

from ..adapters import Flow, Framework, FrameworkAdvice, Probe, install_hooks, within

NAME = "DBOS"


class _Overlap:
    """Steps that are called before the last has returned, as by `gather`, share its number."""

    def __init__(self) -> None:
        self._step, self._open, self._lock = 0, 0, threading.Lock()

    def join(self, step: int) -> int:
        with self._lock:
            self._step = self._step if self._open else step
            self._open += 1
            return self._step

    def leave(self) -> None:
        with self._lock:
            self._open -= 1


def attach(probe: Probe, _: ModuleType) -> None:
    flow, overlaps = Flow(probe, NAME), defaultdict[str, _Overlap](_Overlap)

    def workflow(wrap: Any, dbos: Any, func: Any) -> Any:
        def thread() -> str:
            return str(sys.modules["dbos"].DBOS.workflow_id)

        def run() -> Any:
            with flow.run(thread(), saver=NAME):
                flow.state(thread(), {"return value": (result := func())})
            return result

        async def arun() -> Any:
            with flow.run(thread(), saver=NAME):
                flow.state(thread(), {"return value": (result := await func())})
            return result

        return wrap(dbos, arun if inspect.iscoroutinefunction(func) else run)

    def hand_in(describe: Any, *args: Any, **options: Any) -> Any:
        """Queued workflows begin in any order, so they are numbered here."""
        status = describe(*args, **options)
        probe.thread_prefix(status["workflow_uuid"])
        return status

    def step(invoke: Any, dbos: Any, step_ctx: Any, func: Any, *args: Any, **options: Any) -> Any:
        overlap = overlaps[step_ctx.workflow_id]
        place = step_ctx.workflow_id, options["step_name"], overlap.join(step_ctx.function_id)
        task = within(func, functools.partial(flow.task, *place, functions=[func]))
        with contextlib.ExitStack() as ending:
            ending.callback(overlap.leave)
            result = invoke(dbos, step_ctx, task, *args, **options)
            return _then(result, ending.pop_all()) if inspect.iscoroutinefunction(func) else result

    def record(store: Any, database: Any, result: Any, **options: Any) -> None:
        store(database, result, **options)
        flow.stored(result["workflow_uuid"])

    hooks = {
        # It is given the body of each workflow that is called, started or recovered.
        "dbos._core:_dropping_datasource_checkpoints(dbos, func)": workflow,
        "dbos._core:_assemble_workflow_status(ctx)": hand_in,
        "dbos._core:invoke_step(step_ctx, func, step_name)": step,
        "dbos._sys_db:SystemDatabase.record_operation_result(result)": record,
    }
    install_hooks(probe, NAME, hooks)


async def _then(result: Awaitable[Any], ending: contextlib.ExitStack) -> Any:
    with ending:
        return await result


FRAMEWORK = Framework(
    NAME,
    attach={"dbos": attach},
    packages=("dbos",),
    checkpointers=("dbos._sys_db", "dbos._migration"),
    tables=("datasource_outputs",),  # It writes this one beside the user's rows.
    advice=FrameworkAdvice(
        resume="Start the workflow under `SetWorkflowID`, with an id that is made from the job.",
        same_thread="Start or enqueue each workflow under `SetWorkflowID`, with an id that is "
        "made from the job. One that another workflow enqueues needs none.",
        on_failing="DBOS stores an error, so set `retries_allowed=True` on the step.",
    ),
)
