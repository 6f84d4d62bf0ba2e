"""The steps that a plain Python pipeline marks with `drillkit.marks.step`."""

import contextlib
import functools
import sys
import threading
from collections.abc import Hashable
from typing import Any, cast

from ..adapters import Flow, Framework, Probe
from ..guard import MARKS

NAME = "marks"


def attach(probe: Probe, marks: Any) -> None:
    flow, mark, marked = _flow(probe), marks._Step.__call__, dict[str, Any]()

    def note_and_mark(step: Any, function: Any) -> Any:
        marked[step._name] = function
        return mark(step, function)

    marks._Step.__call__ = note_and_mark
    marks._as_a_task = lambda x: flow.task(None, x, strand=_strand(), functions=[marked.get(x)])


@functools.cache
def _flow(probe: Probe) -> Flow:
    """One for both import names, which a target may mix."""
    return Flow(probe, NAME, has_state=False)


def _strand() -> Hashable:
    """What runs steps one after another. A pool's thread does not count: its jobs are unrelated."""
    with contextlib.suppress(KeyError, AttributeError, RuntimeError):
        if task := sys.modules["asyncio"].current_task():
            return cast(Hashable, task)
    return None if threading.current_thread() is threading.main_thread() else object()


FRAMEWORK = Framework(NAME, attach=dict.fromkeys(MARKS, attach))
