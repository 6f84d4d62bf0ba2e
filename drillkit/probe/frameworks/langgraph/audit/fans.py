"""Notices a task that runs several subgraphs at once."""

import threading
from collections import Counter
from typing import Any

from ....core import Probe, Task, current_task
from ..observer import Observer
from ..run import Run
from .graphs import bare

_TIMEOUT_SECONDS = 0.25


class Fans(Observer):
    def __init__(self, probe: Probe) -> None:
        self._probe, self._arrival = probe, threading.Condition()
        self._threads: dict[str, tuple[Run, int]] = {}
        self._callers: dict[Run, str] = {}
        self._open: Counter[str] = Counter()
        self._waited: set[str] = set()

    def task_beginning(self, run: Run, task: Any, begun: Task) -> None:
        self._threads[begun.name] = run, threading.get_ident()

    def task_ended(self, run: Run, task: Any, begun: Task) -> None:
        del self._threads[begun.name]

    def run_entering(self, run: Run) -> None:
        if (caller := self._caller(run)) is None:
            return
        with self._arrival:
            self._callers[run] = caller
            self._open[caller] += 1
            self._arrival.notify_all()
            if self._open[caller] > 1:
                self._probe.note("fans", task=caller, subgraphs=self._open[caller])
            elif (
                self._threads[caller][1] != threading.get_ident()
                and bare(caller) not in self._waited
            ):
                # A quick subgraph could be over before the pool has started the next.
                self._waited.add(bare(caller))
                self._arrival.wait_for(lambda: self._open[caller] > 1, _TIMEOUT_SECONDS)

    def run_exited(self, run: Run, error: BaseException | None) -> None:
        with self._arrival:
            if caller := self._callers.pop(run, None):
                self._open[caller] -= 1

    def _caller(self, run: Run) -> str | None:
        if known := run.parent or current_task.get():
            return known.name if known.name in self._threads else None
        # A plain thread pool passes no context on. A server's next request looks the same, but
        # comes with a checkpointer.
        outer = [name for name, (of, _) in [*self._threads.items()] if of not in self._callers]
        return outer[0] if len(outer) == 1 and not run.loop.checkpointer else None
