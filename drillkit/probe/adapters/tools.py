"""Records the calls of any framework's tools. An effect or a stub has two points."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from ..core import Probe, current_tool, label, setting
from ..plain import plain
from .engines import as_a_dbos_step, is_a_dbos_step, is_in_temporal
from .flow import within_the_next_task
from .made_up import MadeUp
from .stubs import result_of, returned_by

_LONGEST_ERROR = 2000
_TELLS_OF_FAILURE = re.compile(
    r"\s*(\w*(Error|Exception)[:(]|ERROR\b|Error (while |in )?[a-z]+ing\b[^.\n]*:"
    r"|An error occurred|Failed to )"
)
# What a tool raises to ask a question, or to send a command to its graph.
_NO_FAILURES = {"GraphBubbleUp", "ApprovalRequired", "CallDeferred"}
_numbers = itertools.count()


@dataclass
class ToolCall:
    name: str
    arguments: Any
    functions: Sequence[Any] = ()
    """The first of these that is the user's is where the tool is defined."""
    error: str = ""
    """In words that follow the tool's name."""
    is_done: bool = True
    """False where it returns without having done its work."""

    def __post_init__(self) -> None:
        try:
            self.arguments = plain(self.arguments)
        except RecursionError:
            self.arguments = "(arguments that contain themselves)"

    def returned(self, result: Any) -> None:
        if not self.error and (error := _error_in(result)):
            self.error = f"returned an error: {error}"

    def raised(self, error: BaseException) -> None:
        self.is_done = False
        if not is_no_failure(error):
            self.error = f"raised {type(error).__name__}: {error}".removesuffix(": ")


current_call: ContextVar[ToolCall | None] = ContextVar("drillkit_call", default=None)


def is_no_failure(error: BaseException) -> bool:
    return any(each.__name__ in _NO_FAILURES for each in type(error).__mro__)


@contextlib.contextmanager
def calling(probe: Probe, call: ToolCall) -> Iterator[None]:
    task, name = probe.acting_task(), call.name
    is_effect, is_stub = name in probe.settings["effect_tools"], name in probe.settings["stubs"]
    place = probe.number("call", f"{task}:tool:CALL:/{label(name)}")
    if is_effect or is_stub:
        probe.reach("received", place)
    number, outer = f"{os.getpid()}.{next(_numbers)}", current_tool.get()
    source = (*probe.sources.definition(*call.functions), *probe.sources.stack())
    facts = {"name": name, "arguments": call.arguments, "task": task, "within": outer}
    probe.tell("tool", call=number, source=source * is_effect, stubbed=is_stub, **facts)
    try:
        with (
            setting(current_tool, name),
            setting(current_call, call),
            probe.sources.carrying(source),  # An async tool runs in a task of its own.
        ):
            yield
    except Exception as error:
        call.raised(error)
        raise
    finally:
        if call.error:
            probe.tell("tool-failed", call=number, error=call.error[:_LONGEST_ERROR])
    if call.is_done:
        probe.tell("tool-ended", call=number)
        if is_effect or is_stub:
            probe.reach("applied", place)


def recording(probe: Probe, call: ToolCall) -> contextlib.AbstractContextManager[None]:
    """As `calling`, but never for a call that a durable engine only replays."""
    if is_in_temporal():  # Its work is done by an activity.
        return contextlib.nullcontext()
    if is_a_dbos_step(call.functions):
        return within_the_next_task(lambda: calling(probe, call))
    return calling(probe, call)


async def body_or_stub(probe: Probe, call: ToolCall, body: Callable[[], Awaitable[Any]]) -> Any:
    if (stub := probe.settings["stubs"].get(call.name)) is None:
        return await body()

    def result() -> Any:
        return result_of(stub, MadeUp(call.name, call.arguments), returned_by(call.functions))

    return await as_a_dbos_step(call.name, result) if is_a_dbos_step(call.functions) else result()


def _error_in(result: Any) -> object:
    if isinstance(result, str):
        if _TELLS_OF_FAILURE.match(result):
            return result
        if result.startswith("{") and '"error"' in result:
            with contextlib.suppress(ValueError, RecursionError):
                result = json.loads(result)
    if not isinstance(result, dict):
        is_a_message = type(result).__name__ == "ToolMessage"
        return result.content if is_a_message and result.status == "error" else None
    if isinstance(error := result.get("error"), str | dict | list | Exception) and error:
        return error if isinstance(error, str) else repr(error)
    status = result.get("status")
    return repr(result) if isinstance(status, str) and status == "error" else None
