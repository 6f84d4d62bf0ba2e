"""Reads what the probe of one life writes, and adds it up to the record of that life."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import JsonValue

from drillkit.common.limits import MAX_MESSAGES, MAX_POINTS, MAX_RECORDED_BYTES, megabytes
from drillkit.records.attempts import COMMIT, OPEN, Attempt, Disposition
from drillkit.records.history import Ending, GraphRun, Life, Line, TaskRun
from drillkit.records.paths import Decision
from drillkit.records.points import OUTSIDE, Point, Trait
from drillkit.records.source import Stack
from drillkit.records.study import Study
from drillkit.scenario.keys.tools import Tool
from drillkit.services.ledger import Origin
from drillkit.trial.mcp_calls import McpCalls
from drillkit.trial.messages import DAMAGED, Message, Messages, source_in, texts_in
from drillkit.trial.output import STDERR, STDOUT, last_entries, last_json, last_words
from drillkit.trial.printed import Moment, Printed
from drillkit.trial.senders import Sender, Senders
from drillkit.trial.stillness import Stillness
from drillkit.trial.tool_calls import ToolCalls
from drillkit.workspace.writers import Write, Writers

JOURNAL = "journal"

_LISTS = ("points", "checkpointed", "refused", "probe_problems", "databases", "offered")
_DEEDS = (
    "hello",
    "run-ended",
    "commit",
    "writing",
    "tool",
    "tool-ended",
    "task-ended",
    "importing",
)


class Journal:
    def __init__(
        self,
        folder: Path,
        leeway: int = 1,
        number: int = 0,
        writers: Writers | None = None,
        process: str = "",
    ) -> None:
        """`leeway` multiplies the limits. `number` is the life's, and `writers` the trial's."""
        self.process, self.senders = process, Senders()
        self.number, self._writers = number, writers or Writers(folder, folder)
        self._folder, self._leeway = folder, leeway
        self.stored_at: dict[str, float] = {}
        """When each thread's state was last stored."""
        self.unlike_cold: str | None = None
        """Why this life, which was forked, may not have behaved like a new process."""
        self.stillness = Stillness()
        self._started = time.time()
        self._bytes = 0
        self._answered = False
        self._tasks: list[TaskRun] = []
        self._task_numbers: dict[str, int] = {}
        self.running: dict[str, int] = {}
        """The pid of each task."""
        self._open_runs: Counter[int] = Counter()
        self._run_due_until = 0.0
        self._pids: dict[str, int] = {}
        """Who was at each point."""
        self._traits: list[tuple[str, Trait]] = []
        self._definitions: dict[str, Stack] = {}
        self._runs: list[GraphRun] = []
        self._threads: set[str | None] = set()
        self.states: dict[str, JsonValue] = {}
        self._state_bytes: dict[str, int] = {}
        self._deeds = 0
        self._polls = False
        self._jobs_held = 0
        self.killed_children: set[int] = set()
        self._tools = ToolCalls()
        self._attempts: list[Attempt] = []
        self.mcp = McpCalls(self.senders)
        self._printed = Printed()
        self._decisions: list[Decision] = []
        self._study: dict[str, list[object]] = {}
        self._lists: dict[str, dict[str, None]] = {name: {} for name in _LISTS}

    def __enter__(self) -> Self:
        self._messages = Messages(self._folder / JOURNAL, self._complain)
        return self

    def __exit__(self, *_: object) -> None:
        self._messages.close()

    def add_point(self, point: Point, pid: int = 0, traits: Iterable[Trait] = ()) -> Point:
        """Returns it as it is named in this process."""
        if self.process and point.task == OUTSIDE:
            point = replace(point, task=f"{self.process}/{OUTSIDE}")
        place = point.place
        self._lists["points"][place], self._pids[place] = None, pid
        self._traits += [(place, each) for each in traits]
        self.stillness.add_point(point)
        return point

    def forget_points(self) -> None:
        self.catch_up()
        self._lists["points"].clear()

    def child_at(self, place: str) -> int | None:
        """The pid, as the life knows it, of the child process that was at this point."""
        self.catch_up()
        return pid if (pid := self._pids.get(place)) not in (0, self.senders.first_pid) else None

    def forget_child(self, pid: int) -> None:
        """It has been killed, so its tasks will never end."""
        self.catch_up()
        self.running = {name: each for name, each in self.running.items() if each != pid}
        del self._open_runs[pid]
        self.mcp.forget_child(pid)
        self.killed_children.add(pid)

    def refuse(self, address: str) -> None:
        self._lists["refused"][address] = None

    def has_begun(self, tasks: Iterable[str]) -> bool:
        self.catch_up()
        return any(name in self._task_numbers for name in tasks)

    @property
    def deeds(self) -> int:
        """A count that grows with the life's work."""
        self.catch_up()
        return self._deeds

    @property
    def runs_a_graph(self) -> bool:
        """Or its framework may be about to begin one of its own accord."""
        self.catch_up()
        return self._open_runs.total() > 0 or time.time() < self._run_due_until

    @property
    def is_at_work(self) -> bool:
        return self.runs_a_graph or bool(self.running or self._jobs_held)

    @property
    def takes_jobs(self) -> bool:
        """Its adapter says that it will look for them, once it has started up."""
        self.catch_up()
        return self._polls

    def tasks(self) -> Sequence[TaskRun]:
        self.catch_up()
        return self._tasks

    def commits(self) -> list[Attempt]:
        """To SQLite files, so far."""
        return [each for each in self._attempts if each.method == COMMIT]

    def excess(self) -> str | None:
        """The limit that the life has passed, if any. Nothing past it is read."""
        self.catch_up()
        return self._excess()

    def attempts(self, tools: Mapping[str, Tool]) -> list[Attempt]:
        """What no stand-in sees: the use of SQLite files, and the calls of tools."""
        wrappers = {each.wrapper for each in self.mcp.tools}
        return [*self._attempts, *self.mcp.attempts, *self._tools.attempts(tools, wrappers)]

    def life(self, ending: Ending, exit_status: int, ended: float) -> Life:
        self.catch_up()
        if self._messages.is_cut_short and exit_status >= 0:  # Only a signal excuses that.
            self._complain(DAMAGED)
        end = {
            "ending": ending,
            "exit_status": exit_status,
            "result": last_json(self._folder / STDOUT) if ending is Ending.EXITED else None,
            "stdout": last_words(self._folder / STDOUT),
            "stderr": last_words(self._folder / STDERR),
        }
        return self.so_far(ended).model_copy(update=end)

    def so_far(self, now: float) -> Life:
        """Without what only its end shows."""
        self.catch_up()
        own = 0, self.senders.first_pid
        return Life(
            started=self._started,
            ended=now,
            ending=Ending.EXITED,
            probe_answered=self._answered,
            runs=tuple(self._runs),
            tasks=tuple(self._tasks),
            tools=self._tools.runs,
            mcp_tools=tuple(self.mcp.tools),
            definitions=self._definitions,
            tools_offered=tuple(sorted(self._lists["offered"])),
            databases=tuple(self._lists["databases"]),
            states=dict(self.states),
            points=tuple(self._lists["points"]),
            in_children=tuple(x for x in self._lists["points"] if self._pids[x] not in own),
            traits=tuple(self._traits),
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
        return Moment(len(self._runs), self._open_runs.total() > 0, bool(self.running))

    def _excess(self) -> str | None:
        if len(self._lists["points"]) > (most := self._leeway * MAX_POINTS):
            return f"passed more than {most:,} points"
        if self._messages.count > (most := self._leeway * MAX_MESSAGES):
            return f"caused more than {most:,} messages from the probe"
        if self._bytes > (most := self._leeway * MAX_RECORDED_BYTES):
            return f"made more than {megabytes(most)} of states and tool calls"
        return None

    def catch_up(self) -> None:
        for message in self._messages.new(has_enough=self._excess):
            try:
                self._take(message)
            except (ValueError, KeyError):
                self._complain(DAMAGED)
            self._bytes += message.size
            self._deeds += message.event in _DEEDS
            self.stillness.take(message, self.senders.first_pid)

    def _take(self, message: Message) -> None:
        """Raises ValueError or KeyError for what no probe writes."""
        event, at, facts, size = message
        pid = told if type(told := facts.get("pid")) is int else 0
        match event, facts:
            case "point", {"name": str(name)}:
                self.add_point(Point.parse(name), pid)
            case "task", {"name": str(name)} if not name.startswith("/"):
                own = {"started": at, "process": self.process}
                self._tasks.append(TaskRun.model_validate(facts | own))
                self._task_numbers[name] = len(self._tasks) - 1
                self.running[name] = pid
            case "task-ended", {"name": str(name)}:
                self._update_task(name, facts | {"ended": at})
                self.running.pop(name, None)
            case "task-stored", {"name": str(name)}:
                self._update_task(name, {"stored": True})
            case "checkpoint-stored", {"thread": str() | None as thread}:
                self._lists["checkpointed"][str(thread)] = None
            case "sending", {"port": int(port), "task": str() | None as sender}:
                tool = facts.get("tool")
                tool = tool if isinstance(tool, str) else None
                is_saving = facts.get("is_saving") is True
                self.senders.add(port, Sender(sender, source_in(facts), tool, pid, at, is_saving))
            case "tagged", {"tag": str(tag)}:
                self.senders.add(tag, Sender(tag.partition(" ")[0], source_in(facts), at=at))
            case "tagged-child", {"tag": str(tag), "child": int(child)}:
                self.senders.add(tag, self.senders.of(Origin(0, tag))._replace(pid=child))
            case "writing", {"path": str(path), "task": str() | None as writer}:
                self._wrote(path, Write(self.number, writer or OUTSIDE, source_in(facts), at))
                self.mcp.wrote(pid, writer)
            case "undeclared", {"path": str(path), "task": str(task), "by": str(by)}:
                self._wrote(path, Write(self.number, task, source_in(facts), at, by))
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
                self._open_runs[pid] += 1
            case "run-due", {"seconds": int(seconds)}:
                self._run_due_until = at + seconds
            case "run-ended", _:
                self._open_runs[pid] -= 1
            case "tool" | "tool-ended" | "tool-failed", _:
                self._tools.take(message)
            case "database", {"path": str(path), "service": str() | None as service}:
                if service and path not in self._lists["databases"]:
                    self._note(service, OPEN, "", Disposition.READ, at=at)
                self._lists["databases"][path] = None
            case "commit", {"service": str(service), "table": str(table), "task": str(task)}:
                maker = {"task": task, "source": source_in(facts), "at": at}
                self._note(service, COMMIT, f"/{table}", Disposition.COMMITTED, **maker)
                self.mcp.wrote(pid, task)
            case "state", {"thread": str(thread), "values": values}:
                self.states[thread], self.stored_at[thread] = values, at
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
                self.senders.first_pid = self.senders.first_pid or pid
            case "takes-jobs", _:
                self._polls = True
            case "holds-jobs", {"count": int(count)}:
                self._jobs_held = count
            case "importing" | "out-of-sight", _:
                pass
            case _ if event.startswith("mcp-"):
                self.mcp.take(message, pid)
            case _:
                raise ValueError(event)

    def _wrote(self, path: str, write: Write) -> None:
        self._writers.add(path, write._replace(process=self.process))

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
