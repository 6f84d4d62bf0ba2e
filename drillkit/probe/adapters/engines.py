"""Durable engines replay an agent's loop after a kill, and have tasks for the parts that run."""

import sys
from collections.abc import Callable, Iterable
from typing import Any


def is_in_a_workflow() -> bool:
    return is_in_temporal() or _is_in_dbos()


def is_in_temporal() -> bool:
    in_workflow = getattr(sys.modules.get("temporalio.workflow"), "in_workflow", None)
    return bool(in_workflow and in_workflow())


def is_a_dbos_step(functions: Iterable[Any]) -> bool:
    """One that a workflow calls, and that runs only if its result is not stored."""
    return _is_in_dbos() and any(hasattr(each, "dbos_function_name") for each in functions)


async def as_a_dbos_step(name: str, function: Callable[[], Any]) -> Any:
    return await sys.modules["dbos"].DBOS.run_step_async({"name": name}, function)


def _is_in_dbos() -> bool:
    dbos = getattr(sys.modules.get("dbos"), "DBOS", None)
    return bool(dbos and dbos.workflow_id and dbos.step_id is None)
