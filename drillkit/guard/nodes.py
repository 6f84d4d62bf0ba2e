"""Adds what a node has recorded to what it returns, so that LangGraph stores both or neither."""

import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from langgraph.config import get_config
from langgraph.types import Command

from .record import Entries, Record, merge
from .sealing import GuardError
from .threads import FIELD

Node = TypeVar("Node", bound=Callable[..., Any])

_record: ContextVar[Record] = ContextVar("drillkit_record")


def current_config() -> Any:
    try:
        return get_config()
    except RuntimeError as error:
        if sys.version_info < (3, 11):
            raise GuardError(
                "the guard is used outside a node, or in an async one; LangGraph tells an async "
                "node its config only on Python 3.11 and newer"
            ) from error
        raise


def current_record() -> Record:
    try:
        return _record.get()
    except LookupError:
        raise GuardError("guard.record works only within a function marked @guard.node") from None


def recording(node: Node) -> Node:
    @functools.wraps(node)
    def sync_node(*args: Any, **options: Any) -> Any:
        token = _record.set(record := _stored_record())
        try:
            return _with_changes(node(*args, **options), record)
        finally:
            _record.reset(token)

    @functools.wraps(node)
    async def async_node(*args: Any, **options: Any) -> Any:
        token = _record.set(record := _stored_record())
        try:
            return _with_changes(await node(*args, **options), record)
        finally:
            _record.reset(token)

    return cast(Node, async_node if inspect.iscoroutinefunction(node) else sync_node)


def _stored_record() -> Record:
    """From the graph's channel, since the argument of a Send is not the state."""
    try:
        return Record(current_config()["configurable"]["__pregel_read"]([FIELD], False)[FIELD])
    except KeyError:
        raise GuardError(f"the graph's state needs the field `{FIELD}: GuardRecord`") from None


def _with_changes(result: Any, record: Record) -> Any:
    # A handoff ends a subgraph without handing its state to the parent.
    is_handoff = isinstance(result, Command) and result.graph == Command.PARENT
    if not (changes := record.entries if is_handoff else record.changes):
        return result
    if hasattr(result, "tool_call_id"):  # from an agent's middleware around a tool
        result = Command(update={"messages": [result]})
    if result is None or isinstance(result, dict):
        return _updated(result, changes)
    if isinstance(result, Command) and (result.update is None or isinstance(result.update, dict)):
        return dataclasses.replace(result, update=_updated(result.update, changes))
    own = result if isinstance(result, list) else [result]
    if not all(isinstance(each, Command) or hasattr(each, FIELD) for each in own):
        raise GuardError(
            f"a record cannot be stored with a {type(result).__name__}; return a dict, the state, "
            "a Command or a ToolMessage"
        )
    commands = [x if isinstance(x, Command) else Command(update=x) for x in own]
    return [*commands, Command(update={FIELD: changes})]


def _updated(update: dict[str, Any] | None, changes: Entries) -> dict[str, Any]:
    return {**(update or {}), FIELD: merge((update or {}).get(FIELD), changes)}
