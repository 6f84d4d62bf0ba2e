"""DBOS workflows. A step is a task when it really runs, and not when it is replayed."""

import functools
import inspect
import sys
from types import ModuleType
from typing import Any

from ..core import Probe
from .flow import Flow, within
from .seams import install

NAME = "DBOS"


def attach(probe: Probe, _: ModuleType) -> None:
    flow = Flow(probe, NAME)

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

    def step(invoke: Any, dbos: Any, step_ctx: Any, func: Any, *args: Any, **options: Any) -> Any:
        place = step_ctx.workflow_id, options["step_name"], step_ctx.function_id
        task = within(func, functools.partial(flow.task, *place))
        return invoke(dbos, step_ctx, task, *args, **options)

    def record(store: Any, database: Any, result: Any, **options: Any) -> None:
        store(database, result, **options)
        flow.stored(result["workflow_uuid"])

    hooks = {
        # It is given the body of each workflow that is called, started or recovered.
        "dbos._core:_dropping_datasource_checkpoints(dbos, func)": workflow,
        "dbos._core:invoke_step(step_ctx, func, step_name)": step,
        "dbos._sys_db:SystemDatabase.record_operation_result(result)": record,
    }
    install(probe, NAME, hooks)
