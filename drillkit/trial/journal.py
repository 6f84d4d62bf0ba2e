"""Follows one life through what its probe writes."""

import posixpath
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import JsonValue

from drillkit.common.limits import MAX_MESSAGES, MAX_POINTS, MAX_RECORDED_BYTES, megabytes
from drillkit.records.history import (
    CALL,
    COMMIT,
    OPEN,
    TOOL,
    Attempt,
    Disposition,
    Ending,
    GraphRun,
    Life,
    Line,
    TaskRun,
    ToolRun,
)
from drillkit.records.paths import Decision
from drillkit.records.points import OUTSIDE, Point
from drillkit.records.source import Stack
from drillkit.records.study import Study
from drillkit.scenario.keys.tools import Tool
from drillkit.services.ledger import Origin
from drillkit.trial.aim import Aim, Hold
from drillkit.trial.messages import DAMAGED, Message, Messages, source_in, texts_in
from drillkit.trial.output import STDERR, STDOUT, last_entries, last_json, last_words
from drillkit.trial.printed import Moment, Printed
from drillkit.workspace.writers import Write, Writers

JOURNAL = "journal"

_LISTS = ("points", "checkpointed", "refused", "probe_problems", "databases", "offered")
_DEEDS = ("run-ended", "commit", "writing", "tool", "tool-ended")


class Journal:
    def __init__(
        self,
        folder: Path,
        aim: Aim | None,
        leeway: int = 1,
        number: int = 0,
        writers: Writers | None = None,
    ) -> None:
        """`leeway` multiplies the limits. `number` is the life's, and `writers` the trial's."""
        self.number, self._writers = number, writers or Writers(folder, folder)
        self._folder, self._aim, self._leeway = folder, aim, leeway
        self.stored_at: dict[str, float] = {}
        """When each thread's state was last stored."""
        self.unlike_cold: str | None = None
        """Why this life, which was forked, may not have behaved like a new process."""
        self._started = time.time()
        self._bytes = 0
        self._answered = False
        self._tasks: list[TaskRun] = []
        self._task_numbers: dict[str, int] = {}
        self._running: dict[str, None] = {}
        self._senders: dict[int, str] = {}
        self._sources: dict[int | str | None, Stack] = {}
        """By port, and by the tag of a child."""
        self._calling_tools: dict[int, str | None] = {}
        self._definitions: dict[str, Stack] = {}
        self._runs: list[GraphRun] = []
        self._threads: set[str | None] = set()
        self._states: dict[str, JsonValue] = {}
        self._state_bytes: dict[str, int] = {}
        self._runs_ended = self._deeds = 0
        self._tools: dict[str, ToolRun] = {}
        self._tool_sources: dict[str, Stack] = {}
        self._attempts: list[Attempt] = []
        self._printed = Printed()
        self._decisions: list[Decision] = []
        self._study: dict[str, list[object]] = {}
        self._lists: dict[str, dict[str, None]] = {name: {} for name in _LISTS}

    def __enter__(self) -> Self:
        self._messages = Messages(self._folder / JOURNAL, self._complain)
        self.hold = Hold(self._folder, self._aim)
        return self

    def __exit__(self, *_: object) -> None:
        self.hold.close()
        self._messages.close()

    @property
    def is_doomed(self) -> bool:
        return self.hold.is_doomed

    def reach(self, point: Point) -> None:
        self._lists["points"][point.place] = None
        self.hold.reach(point)

    async def pass_through(self, point: Point) -> None:
        self._lists["points"][point.place] = None
        await self.hold.pass_through(point)

    def forget_points(self) -> None:
        self._catch_up()
        self._lists["points"].clear()

    def has_sent(self, origin: Origin) -> bool:
        self._catch_up()
        return self._senders.get(origin.port) in self._running

    def refuse(self, address: str) -> None:
        self._lists["refused"][address] = None

    def has_begun(self, tasks: Iterable[str]) -> bool:
        self._catch_up()
        return any(name in self._task_numbers for name in tasks)

    def deeds(self) -> int | None:
        """A count that grows with the life's work. None while a graph runs."""
        self._catch_up()
        return self._deeds if self._runs_ended == len(self._runs) else None

    def tasks(self) -> Sequence[TaskRun]:
        self._catch_up()
        return self._tasks

    def commits(self) -> list[Attempt]:
        """To SQLite files, so far."""
        return [each for each in self._attempts if each.method == COMMIT]

    def excess(self) -> str | None:
        """The limit that the life has passed, if any. Nothing past it is read."""
        self._catch_up()
        return self._excess()

    def attempts(self, tools: Mapping[str, Tool]) -> list[Attempt]:
        """What no stand-in sees: the use of SQLite files, and tools that are marked as effects."""
        return self._attempts + [
            Attempt(
                service=TOOL,
                method=CALL,
                path=f"/{call.name}",
                content=call.arguments,
                counts_once=tools[call.name].mark == "idempotent",
                task=call.task,
                source=self._tool_sources[number],
                at=call.ended,
            )
            for number, call in self._tools.items()
            if call.ended and call.name in tools and tools[call.name].is_effect
        ]

    def task_behind(self, origin: Origin) -> str:
        # The probe wrote its line before the request left, so it is there by now.
        self._catch_up()
        told = (origin.task or "").partition(" ")[0] or self._senders.get(origin.port)
        if told in self._running:
            return told
        # A thread of the node's own making has no task: take the one that holds all that run.
        enclosing = {name.rpartition("/")[0] for name in self._running}
        leaves = [name for name in self._running if name not in enclosing]
        shared = posixpath.commonpath(leaves) if leaves else OUTSIDE
        return shared if shared in self._running else OUTSIDE

    def source_behind(self, origin: Origin) -> Stack:
        self._catch_up()
        return self._sources.get(origin.port) or self._sources.get(origin.task, ())

    def tool_behind(self, origin: Origin) -> str | None:
        self._catch_up()
        return self._calling_tools.get(origin.port)

    def life(self, ending: Ending, exit_status: int, ended: float) -> Life:
        self._catch_up()
        if self._messages.is_cut_short and exit_status >= 0:  # Only a signal excuses that.
            self._complain(DAMAGED)
        return Life(
            started=self._started,
            ended=ended,
            ending=ending,
            exit_status=exit_status,
            result=last_json(self._folder / STDOUT) if ending is Ending.EXITED else None,
            stdout=last_words(self._folder / STDOUT),
            stderr=last_words(self._folder / STDERR),
            probe_answered=self._answered,
            runs=tuple(self._runs),
            tasks=tuple(self._tasks),
            tools=tuple(self._tools.values()),
            definitions=self._definitions,
            tools_offered=tuple(sorted(self._lists["offered"])),
            databases=tuple(self._lists["databases"]),
            states=self._states,
            points=tuple(self._lists["points"]),
            checkpointed=tuple(self._lists["checkpointed"]),
            refused=tuple(self._lists["refused"]),
            probe_problems=tuple(self._lists["probe_problems"]),
            decisions=tuple(self._decisions),
            study=Study.model_validate(self._study) if self._study else None,
        )

    def printed(self) -> tuple[Line, ...]:
        """Once the life is over."""
        return self._printed.lines(last_entries(self._folder / STDOUT), len(self._runs))

    @property
    def _moment(self) -> Moment:
        return Moment(len(self._runs), self._runs_ended < len(self._runs), bool(self._running))

    def _excess(self) -> str | None:
        if len(self._lists["points"]) > (most := self._leeway * MAX_POINTS):
            return f"passed more than {most:,} points"
        if self._messages.count > (most := self._leeway * MAX_MESSAGES):
            return f"caused more than {most:,} messages from the probe"
        if self._bytes > (most := self._leeway * MAX_RECORDED_BYTES):
            return f"made more than {megabytes(most)} of states and tool calls"
        return None

    def _catch_up(self) -> None:
        for message in self._messages.new(has_enough=self._excess):
            try:
                self._take(message)
            except (ValueError, KeyError):
                self._complain(DAMAGED)
            self._bytes += message.size
            self._deeds += message.event in _DEEDS

    def _take(self, message: Message) -> None:
        """Raises ValueError or KeyError for what no probe writes."""
        event, at, facts, size = message
        match event, facts:
            case "point", {"name": str(name)}:
                self._lists["points"][Point.parse(name).place] = None
            case "task", {"name": str(name)} if not name.startswith("/"):
                self._tasks.append(TaskRun.model_validate(facts | {"started": at}))
                self._task_numbers[name] = len(self._tasks) - 1
                self._running[name] = None
            case "task-ended", {"name": str(name)}:
                self._update_task(name, facts | {"ended": at})
                self._running.pop(name, None)
            case "task-stored", {"name": str(name)}:
                self._update_task(name, {"stored": True})
            case "checkpoint-stored", {"thread": str() | None as thread}:
                self._lists["checkpointed"][str(thread)] = None
            case "sending", {"port": int(port), "task": str() | None as sender}:
                self._sources[port] = source_in(facts)
                tool = facts.get("tool")
                self._calling_tools[port] = tool if isinstance(tool, str) else None
                if sender:
                    self._senders[port] = sender
            case "tagged", {"tag": str(tag)}:
                self._sources[tag] = source_in(facts)
            case "writing", {"path": str(path), "task": str() | None as writer}:
                self._writers.add(path, Write(self.number, writer or OUTSIDE, source_in(facts), at))
            case "undeclared", {"path": str(path), "task": str(task), "by": str(by)}:
                self._writers.add(path, Write(self.number, task, source_in(facts), at, by))
            case "umask", {"path": str(path), "bits": int(bits)}:
                self._writers.umasks[path] = bits
            case "moving", {"old": str(old), "new": str(new)}:
                self._writers.umasks[new] = self._writers.umasks.pop(old, 0)
            case "definition", {"node": str(node)}:
                if source := source_in(facts):
                    self._definitions[node] = source
            case "offered", {"tools": tools}:
                self._lists["offered"] |= dict.fromkeys(texts_in(tools))
            case "subgraph", {"nodes": _} if self._runs:
                self._runs[-1] = self._runs[-1].with_subgraph(facts)
            case "decision", _:
                self._decisions.append(Decision.model_validate(facts))
            case "run", _:
                run = GraphRun.model_validate(facts)
                inherited = run.found_checkpoint and run.thread not in self._threads
                self._runs.append(run.model_copy(update={"inherited": inherited}))
                self._threads.add(run.thread)
            case "run-ended", _:
                self._runs_ended += 1
            case "tool", {"call": str(call)}:
                self._tool_sources[call] = source_in(facts)
                self._tools[call] = ToolRun.model_validate(facts | {"started": at})
            case "tool-ended", {"call": str(call)}:
                self._tools[call] = self._tools[call].model_copy(update={"ended": at})
            case "tool-failed", {"call": str(call), "error": str(error)}:
                self._tools[call] = self._tools[call].model_copy(update={"error": error})
            case "database", {"path": str(path), "service": str() | None as service}:
                if service and path not in self._lists["databases"]:
                    self._note(service, OPEN, "", Disposition.READ, at=at)
                self._lists["databases"][path] = None
            case "commit", {"service": str(service), "table": str(table), "task": str(task)}:
                maker = {"task": task, "source": source_in(facts), "at": at}
                self._note(service, COMMIT, f"/{table}", Disposition.COMMITTED, **maker)
            case "state", {"thread": str(thread), "values": values}:
                self._states[thread], self.stored_at[thread] = values, at
                self._threads.add(thread)
                self._bytes -= self._state_bytes.get(thread, 0)  # Only the last is kept.
                self._state_bytes[thread] = size
            case "study", {"part": str(part)} if part in Study.model_fields:
                (entry,) = getattr(Study.model_validate({part: [facts]}), part)
                self._study.setdefault(part, []).append(entry)
            case "printed", {"text": str(text), "in_a_run": bool(in_a_run)}:
                moment = self._moment
                self._printed.add(text, moment._replace(in_a_run=in_a_run or moment.in_a_run))
                self._bytes -= size  # Only the end is kept.
            case "child", _:
                self._printed.child_started(self._moment)
            case "refused", {"address": str(address)}:
                self.refuse(address)
            case "problem", {"text": str(text)}:
                self._complain(text)
            case "unlike-cold", {"reason": str(reason)}:
                self.unlike_cold = reason
            case "hello", _:
                self._answered = True
            case _:
                raise ValueError(event)

    def _update_task(self, name: str, facts: dict[str, Any]) -> None:
        number = self._task_numbers[name]
        self._tasks[number] = TaskRun.model_validate(vars(self._tasks[number]) | facts)

    def _complain(self, problem: str) -> None:
        self._lists["probe_problems"][problem] = None

    def _note(self, service: str, method: str, path: str, what: Disposition, **more: Any) -> None:
        more["life"] = self.number
        self._attempts.append(
            Attempt(service=service, method=method, path=path, disposition=what, **more)
        )
