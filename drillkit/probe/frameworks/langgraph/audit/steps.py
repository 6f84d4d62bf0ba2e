"""Records each step: who wrote what, how it merged, and what became of each field."""

import contextlib
import functools
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ....core import Probe
from ..observer import Observer
from ..run import GUARD, Run
from .gauge import Gauge, preview
from .graphs import Graphs, shown
from .losses import loss_in
from .merges import Merge
from .named import named_in

LARGE_CHARACTERS = 10_000

# A merge is tried on copies of the field. With these bounds, that costs in line with the writes.
_FREE_CHARACTERS = 4_000_000
_CHARACTERS_PER_WRITTEN = 2

_POINTS_OUTSIDE = re.compile(
    r"\b(?:(?:results?|outputs?|answers?|lists?|tables?|data|steps?|findings?|notes?) above"
    r"|the (?:above|previous|earlier|preceding) (?:results?|outputs?|answers?|steps?|messages?)"
    r"|see (?:above|earlier)|as (?:above|before)\b(?! \w)"
    r"|as (?:mentioned|discussed|noted|described|shown) (?:above|earlier|before)"
    r"|in progress)\b",
    re.IGNORECASE,
)
_HINTS = ("above", "previous", "earlier", "preceding", "before", "in progress")

_Writes = dict[str, dict[str, list[Any]]]
"""By field, then by task."""


class Steps(Observer):
    def __init__(self, probe: Probe, graphs: Graphs, large: dict[str, int]) -> None:
        """`large` is kept filled with the fields that have been large, and their largest writes."""
        self._probe, self._graphs, self._large = probe, graphs, large
        self._open: dict[Run, None] = {}
        self._gauges: dict[tuple[int, str], Gauge] = {}
        self._untried: list[tuple[dict[str, Any], Merge]] = []
        self._allowance: defaultdict[str, int] = defaultdict(lambda: _FREE_CHARACTERS)
        self._told: set[tuple[object, ...]] = set()
        module: Any = (
            sys.modules.get("langgraph.pregel._loop") or sys.modules["langgraph.pregel.loop"]
        )
        module.apply_writes = self._recording(module.apply_writes)

    def run_entering(self, run: Run) -> None:
        self._open[run] = None
        self._graphs.of(run)

    def run_leaving(self, run: Run) -> None:
        """What an interrupted step has written is applied now for show, and again on the resume."""
        self._open.pop(run, None)

    def run_exited(self, run: Run, error: BaseException | None) -> None:
        self._graphs.forget(run)
        if run.parent:
            for key in [key for key in self._gauges if key[0] == run.number]:
                del self._gauges[key]
        while self._untried and not self._open:
            facts, merge = self._untried.pop(0)
            self._probe.note("merges", **facts, **merge.trial(facts["field"]))

    def _recording(self, apply: Any) -> Any:
        @functools.wraps(apply)
        def apply_and_record(checkpoint: Any, channels: Any, tasks: Any, *args: Any) -> Any:
            run = next(
                (x for x in [*self._open] if getattr(x.loop, "channels", 0) is channels), None
            )
            tasks = list(tasks)
            step = functools.partial(apply, checkpoint, channels, tasks, *args)
            return self._step(run, tasks, step) if run else step()

        return apply_and_record

    def _step(self, run: Run, tasks: list[Any], apply: Callable[[], Any]) -> Any:
        graph, channels = self._graphs.of(run), run.loop.channels
        names, writes = _writes(run, tasks, graph.fields)
        held = {x: channels[x].get() for x in graph.fields if channels[x].is_available()}
        in_place = [
            field
            for field, value in held.items()
            if names and len(writes.get(field, ())) != 1
            if (gauge := self._gauges.get((run.number, field)))
            and gauge.was_changed_in_place(value)
        ]
        rivals = _rivals(writes)
        merges = {x: self._prepare(run, x, [values for _, values in rivals[x]]) for x in rivals}
        updated = apply()
        for field, merge in merges.items():
            writers = [task for task, _ in rivals[field]]
            facts = {"graph": graph.name, "field": shown(field), "tasks": writers}
            if merge:
                merge.made(channels[field])
                self._untried.append((facts, merge))
            else:
                self._probe.note("merges", **facts)
        # What the caller has done to a thread between two calls shows as the call begins.
        measured = [
            field
            for field in graph.fields
            if channels[field].is_available()
            if field in writes
            or field in in_place
            or not names
            or (run.number, field) not in self._gauges
        ]
        sizes = [self._measure(run, field, [*writes.get(field, ())]) for field in measured]
        self._examine_sends(run, tasks)
        self._note_record(tasks)
        if names or writes or any(sizes):
            self._probe.note(
                "steps",
                graph=graph.name,
                run=f"{os.getpid()}.{run.number}",
                number=run.loop.step,
                is_root=not run.parent,
                is_stored=bool(run.loop.checkpointer) and run.durability != "exit",
                has_saver=bool(run.loop.checkpointer),
                tasks=names,
                writes=self._described(run, writes, held),
                sizes=[each for each in sizes if each],
                changed_in_place=[shown(field) for field in in_place],
            )
        return updated

    def _gauge(self, run: Run, field: str) -> Gauge:
        if (run.number, field) not in self._gauges:
            self._gauges[run.number, field] = Gauge(getattr(run.loop.checkpointer, "serde", None))
        return self._gauges[run.number, field]

    def _prepare(self, run: Run, field: str, writes: list[list[Any]]) -> Merge | None:
        cost = self._gauge(run, field).size.characters
        if cost <= self._allowance[field]:
            self._allowance[field] -= cost
            with contextlib.suppress(Exception):  # Not everything can be copied.
                return Merge(run.loop.channels[field], writes)
        return None

    def _measure(self, run: Run, field: str, writers: list[str]) -> dict[str, object] | None:
        gauge, channel = self._gauge(run, field), run.loop.channels[field]
        is_model = any(
            field in getattr(x, "model_fields", ()) for x in self._graphs.of(run).schemas
        )

        def examine(part: Any, text: str) -> None:
            if type(channel).__name__ != "UntrackedValue":
                self._note_loss(run, shown(field), writers, part, is_model and channel.ValueType)
            self._note_phrase(shown(field), writers, text)
            self._note_named(field, text)

        has_changed = gauge.take(channel.get(), examine)
        if gauge.size.characters >= LARGE_CHARACTERS:
            self._large.setdefault(field, 0)
        return {"field": shown(field), **gauge.size._asdict()} if has_changed else None

    def _described(
        self, run: Run, writes: _Writes, held: dict[str, Any]
    ) -> list[dict[str, object]]:
        described: list[dict[str, object]] = []
        for field, by_task in writes.items():
            for task, values in by_task.items():
                for value in values:
                    size = self._gauge(run, field).size_of(value)
                    self._allowance[field] += _CHARACTERS_PER_WRITTEN * size.characters
                    if field in self._large:
                        self._large[field] = max(self._large[field], size.characters)
                    short = {shown(field): preview(value, size.characters)}
                    facts = {"task": task, "field": shown(field), "shown": short, **size._asdict()}
                    facts["is_handed_on"] = field in held and value is held[field]
                    described.append(facts | {"answers_tools": _answers_tools(value)})
        return described

    def _examine_sends(self, run: Run, tasks: list[Any]) -> None:
        """What a Send carries is stored like a field."""
        for task in tasks:
            for _, send in task.writes:
                if type(send).__name__ == "Send":
                    self._note_loss(run, f"Send({send.node})", [run.name_of(task)], send.arg, None)

    def _note_loss(self, run: Run, field: str, tasks: list[str], value: Any, kind: Any) -> None:
        serde, graph = getattr(run.loop.checkpointer, "serde", None), self._graphs.of(run).name
        if serde and (graph, field) not in self._told and (loss := loss_in(value, serde, kind)):
            self._told.add((graph, field))
            self._probe.note("losses", field=field, tasks=tasks, **loss.facts(field))

    def _note_phrase(self, field: str, tasks: list[str], text: str) -> None:
        # In a conversation, "above" is in the same field.
        if (field,) in self._told or text.startswith(('[{"role": ', '{"role": ')):
            return
        lower = text.lower()
        if any(hint in lower for hint in _HINTS) and (found := _POINTS_OUTSIDE.search(text)):
            self._told.add((field,))
            self._probe.note("phrases", field=field, tasks=tasks, words=found[0])

    def _note_named(self, field: str, text: str) -> None:
        for name, value in named_in(field, text):
            if ("named", name, value) not in self._told:
                self._told.add(("named", name, value))
                self._probe.note("named", shown={name: value})

    def _note_record(self, tasks: list[Any]) -> None:
        for name, entries in (write for task in tasks for write in task.writes):
            for kind in {key.partition("/")[0] for key in entries or ()} if name == GUARD else ():
                if (GUARD, kind) not in self._told:
                    self._told.add((GUARD, kind))
                    self._probe.note("guard", what=kind)


def _writes(run: Run, tasks: list[Any], fields: list[str]) -> tuple[list[str], _Writes]:
    """In the order in which LangGraph applies them."""
    algorithm: Any = (
        sys.modules.get("langgraph.pregel._algo") or sys.modules["langgraph.pregel.algo"]
    )
    rank = getattr(algorithm, "writes_sort_key", str)
    names, writes = [], defaultdict[str, dict[str, list[Any]]](dict)
    for task in sorted(tasks, key=lambda each: rank(algorithm.task_path_str(each.path))):
        name = run.name_of(task)
        if task.writes and task.triggers:
            names.append(name)
        for field, value in task.writes:
            if field in fields:
                writes[field].setdefault(name, []).append(value)
    return names, dict(writes)


def _rivals(writes: _Writes) -> dict[str, list[tuple[str, list[Any]]]]:
    """What was written side by side: by tasks, or by the tools that one task ran at once."""
    answering = {
        (field, task)
        for field, by_task in writes.items()
        for task, values in by_task.items()
        if len(values) > 1 and all(map(_answers_tools, values))
    }
    with_tools = {task for _, task in answering}
    rivals: defaultdict[str, list[tuple[str, list[Any]]]] = defaultdict(list)
    for field, by_task in writes.items():
        for task, values in by_task.items():
            are_apart = task in with_tools and (field, task) not in answering
            rivals[field] += [(task, [x]) for x in values] if are_apart else [(task, values)]
    return {field: each for field, each in rivals.items() if len(each) > 1}


def _answers_tools(value: Any) -> bool:
    items = value if type(value) is list else [value]
    return bool(items) and all(hasattr(each, "tool_call_id") for each in items)
