"""Once a thread has finished, runs it again from one of its checkpoints, as an operator would."""

import contextlib
import dataclasses
import functools
from collections import defaultdict, deque
from collections.abc import Generator
from typing import Any, NamedTuple

from ....core import Probe, Task
from ..interrupts import id_of
from ..observer import Observer
from ..run import Run

_Journey = Generator[tuple[str, tuple[Any, ...], dict[str, Any]], Any, None]
"""Yields the calls to make on the graph, so that sync and async graphs share one journey."""

_KEPT_OPTIONS = ("context", "durability", "checkpoint_during")


class _Pause(NamedTuple):
    place: tuple[str | None, ...]
    """The thread, and the nodes that wait."""
    interrupts: Any


class Travel(Observer):
    def __init__(self, probe: Probe, pregel_class: Any, before: str, forks: bool) -> None:
        """It starts from the checkpoint before the task `before`."""
        self._probe, self._before, self._forks = probe, before, forks
        self._origin: Run | None = None
        self._checkpoint: str | None = None
        self._is_due = self._has_left = False
        self._pauses: dict[str | None, _Pause] = {}
        """By thread."""
        self._answers: defaultdict[Any, deque[Any]] = defaultdict(deque)
        self._hook(pregel_class)

    def task_beginning(self, run: Run, task: Any, begun: Task) -> None:
        if begun.name == self._before and not self._origin:
            self._origin, self._checkpoint = run, run.loop.checkpoint["id"]

    def run_entering(self, run: Run) -> None:
        if not (run.parent or self._has_left) and (pause := self._pauses.get(run.thread)):
            self._answers[pause.place].append((run.loop.input, pause.interrupts))

    def run_exited(self, run: Run, error: BaseException | None) -> None:
        if run.parent:
            return
        self._pauses.pop(run.thread, None)
        if error and any(each.__name__ == "GraphInterrupt" for each in type(error).__mro__):
            waiting = sorted(task.name for task in run.loop.tasks.values())
            self._pauses[run.thread] = _Pause((run.thread, *waiting), (*error.args, ())[0])
        if self._origin and run.thread == self._origin.thread:
            self._is_due = error is None and not self._has_left

    def _hook(self, pregel: Any) -> None:
        stream, astream = pregel.stream, pregel.astream

        @functools.wraps(stream)
        def stream_and_travel(graph: Any, input: Any, config: Any = None, **options: Any) -> Any:
            yield from stream(graph, input, config, **options)
            journey, result = self._journey(graph, config, options), None
            with self._telling_failure():
                while True:
                    method, args, more = journey.send(result)
                    result = getattr(graph, method)(*args, **more)

        @functools.wraps(astream)
        async def astream_and_travel(
            graph: Any, input: Any, config: Any = None, **options: Any
        ) -> Any:
            async with contextlib.aclosing(astream(graph, input, config, **options)) as chunks:
                async for chunk in chunks:
                    yield chunk
            journey, result = self._journey(graph, config, options), None
            with self._telling_failure():
                while True:
                    method, args, more = journey.send(result)
                    result = await getattr(graph, f"a{method}")(*args, **more)

        pregel.stream, pregel.astream = stream_and_travel, astream_and_travel

    @contextlib.contextmanager
    def _telling_failure(self) -> Any:
        try:
            yield
        except StopIteration:
            pass
        except Exception as error:
            self._probe.note("journeys", problem=f"it raised {type(error).__name__}")

    def _journey(self, graph: Any, config: Any, options: dict[str, Any]) -> _Journey:
        if not (self._is_due and self._origin and graph.nodes is self._origin.loop.nodes):
            return
        self._is_due, self._has_left = False, True
        options = {name: options[name] for name in _KEPT_OPTIONS if options.get(name) is not None}
        config = config or {}
        # What is private to the first call, such as the names that its guard has used, is left.
        settings = {
            name: value
            for name, value in config.get("configurable", {}).items()
            if not name.startswith(("__", "checkpoint_"))
        }
        settings["thread_id"] = self._origin.loop.config["configurable"]["thread_id"]
        head = {**config, "configurable": settings}
        start = {"checkpoint_ns": "", "checkpoint_id": self._checkpoint}
        if self._forks:
            at = {**config, "configurable": settings | start}
            start = (yield "update_state", (at, None), {"as_node": "__copy__"})["configurable"]
        yield "invoke", (None, {**config, "configurable": settings | start}), options
        while (pause := self._pauses.get(self._origin.thread)) and self._answers[pause.place]:
            sent, asked = self._answers[pause.place].popleft()
            yield "invoke", (_answer(sent, asked, pause.interrupts), head), options
        self._probe.note("journeys", problem="it paused where the first run had not" * bool(pause))


def _answer(sent: Any, asked: Any, asked_again: Any) -> Any:
    """The same answer, to questions that now have other ids."""
    answers = getattr(sent, "resume", None)
    ids = {id_of(old): id_of(new) for old, new in zip(asked, asked_again, strict=False)}
    if isinstance(answers, dict) and answers and answers.keys() <= ids.keys():
        return dataclasses.replace(sent, resume={ids[x]: y for x, y in answers.items()})
    return sent
