"""DBOS workflows. A step is a task when it really runs, and not when it is replayed."""

import contextlib
import functools
import inspect
import sys
import threading
from collections import defaultdict
from collections.abc import Awaitable, Iterator
from types import ModuleType
from typing import Any

from ..adapters import Flow, Framework, FrameworkAdvice, Probe, install_hooks, within

NAME = "DBOS"
_DEQUEUED_WITHIN_SECONDS = 3  # A queue is found, and then polled, each second.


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
    running: set[str] = set()

    @contextlib.contextmanager
    def run() -> Iterator[str]:
        running.add(thread := str(sys.modules["dbos"].DBOS.workflow_id))
        try:
            with flow.run(thread, saver=NAME):
                yield thread
        finally:
            running.discard(thread)

    def as_a_run(func: Any) -> Any:
        def call(*args: Any, **options: Any) -> Any:
            with run() as thread:
                flow.state(thread, {"return value": (result := func(*args, **options))})
            return result

        async def acall(*args: Any, **options: Any) -> Any:
            with run() as thread:
                flow.state(thread, {"return value": (result := await func(*args, **options))})
            return result

        return functools.wraps(func)(acall if inspect.iscoroutinefunction(func) else call)

    def workflow(decorator_for: Any, *args: Any, **options: Any) -> Any:
        decorate = decorator_for(*args, **options)
        return lambda func: decorate(as_a_run(func))

    def hand_in(describe: Any, *args: Any, **options: Any) -> Any:
        """Queued workflows begin in any order, so they are numbered here."""
        status = describe(*args, **options)
        probe.thread_prefix(status["workflow_uuid"])
        if options.get("queue"):
            probe.tell("run-due", seconds=_DEQUEUED_WITHIN_SECONDS)
        return status

    def recover(enqueue_pending: Any, *args: Any) -> None:
        """What a dead process left comes through a queue too, maybe after its server is idle."""
        probe.tell("run-due", seconds=_DEQUEUED_WITHIN_SECONDS)
        enqueue_pending(*args)

    def step(invoke: Any, dbos: Any, step_ctx: Any, func: Any, *args: Any, **options: Any) -> Any:
        overlap = overlaps[step_ctx.workflow_id]
        place = step_ctx.workflow_id, options["step_name"], overlap.join(step_ctx.function_id)
        task = within(func, functools.partial(flow.task, *place, functions=[func]))
        if step_ctx.workflow_id not in running:  # It was started or enqueued as a workflow.
            task = as_a_run(task)
        with contextlib.ExitStack() as ending:
            ending.callback(overlap.leave)
            result = invoke(dbos, step_ctx, task, *args, **options)
            return _then(result, ending.pop_all()) if inspect.iscoroutinefunction(func) else result

    def record(store: Any, database: Any, result: Any, **options: Any) -> None:
        store(database, result, **options)
        flow.stored(result["workflow_uuid"])

    hooks = {
        "dbos._core:_assemble_workflow_status(ctx)": hand_in,
        "dbos._dbos:decorate_workflow()": workflow,
        "dbos._dbos:startup_recovery_thread()": recover,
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
    bookkeeping_tables=("dbos.*", "datasource_outputs(workflow_id, step_id)"),
    advice=FrameworkAdvice(
        resume="Start the workflow under `SetWorkflowID`, with an id that is made from the job.",
        same_thread="Start or enqueue each workflow under `SetWorkflowID`, with an id that is "
        "made from the job. One that another workflow enqueues needs none.",
        on_failing="DBOS stores an error, so set `retries_allowed=True` on the step.",
    ),
)
