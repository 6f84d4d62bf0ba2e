"""Follows one life through what its probe writes."""

import json
import posixpath
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from pydantic import JsonValue

from drillkit.engine.aim import Aim, Hold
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
    TaskRun,
    ToolRun,
)
from drillkit.records.points import OUTSIDE, Point
from drillkit.records.study import Study
from drillkit.world.content import parse_json
from drillkit.world.ledger import Origin

JOURNAL, STDOUT, STDERR = "journal", "stdout", "stderr"

MAX_RESULT_BYTES = 16_000_000
_KEPT_CHARACTERS = 4000
_LISTS = ("points", "checkpointed", "refused", "probe_problems", "databases")


class Journal:
    def __init__(self, folder: Path, aim: Aim | None) -> None:
        self._folder, self._aim = folder, aim
        self.stored_at: dict[str, float] = {}
        """When each thread's state was last stored."""
        self.file_writers: dict[str, str] = {}
        """The last task to write each watched path."""
        self.unlike_cold: str | None = None
        """Why this life, which was forked, may not have behaved like a new process."""
        self._started = time.time()
        self._unfinished_line = b""
        self._answered = False
        self._tasks: dict[str, dict[str, Any]] = {}
        self._all_tasks: list[dict[str, Any]] = []
        self._running: dict[str, None] = {}
        self._senders: dict[int, str] = {}
        self._runs: list[GraphRun] = []
        self._states: dict[str, JsonValue] = {}
        self._runs_ended = self._deeds = 0
        self._tools: dict[str, dict[str, Any]] = {}
        self._attempts: list[Attempt] = []
        self._study: dict[str, list[dict[str, Any]]] = {}
        self._lists: dict[str, dict[str, None]] = {name: {} for name in _LISTS}

    def __enter__(self) -> Self:
        (self._folder / JOURNAL).touch()
        self._file = (self._folder / JOURNAL).open("rb")
        self.hold = Hold(self._folder, self._aim)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.hold.close()
        self._file.close()

    @property
    def is_doomed(self) -> bool:
        return self.hold.is_doomed

    def reach(self, point: Point) -> None:
        self._lists["points"][point.place] = None
        self.hold.reach(point)

    async def pass_through(self, point: Point) -> None:
        self._lists["points"][point.place] = None
        await self.hold.pass_through(point)

    def has_sent(self, origin: Origin) -> bool:
        self._catch_up()
        return self._senders.get(origin.port) in self._running

    def refuse(self, address: str) -> None:
        self._lists["refused"][address] = None

    def has_begun(self, tasks: Iterable[str]) -> bool:
        self._catch_up()
        return any(name in self._tasks for name in tasks)

    def deeds(self) -> int | None:
        """A count that grows with the life's work. None while a graph runs."""
        self._catch_up()
        return self._deeds if self._runs_ended == len(self._runs) else None

    def attempts(self, marks: Mapping[str, str]) -> list[Attempt]:
        """What no stand-in sees: the use of SQLite files, and tools that are marked as effects."""
        calls = (ToolRun(**each) for each in self._tools.values())
        return self._attempts + [
            Attempt(
                service=TOOL,
                method=CALL,
                path=f"/{call.name}",
                content=call.arguments,
                counts_once=marks[call.name] == "idempotent",
                task=call.task,
                at=call.ended,
            )
            for call in calls
            if call.ended and marks.get(call.name, "read-only") != "read-only"
        ]

    def task_behind(self, origin: Origin) -> str:
        # The probe wrote its line before the request left, so it is there by now.
        self._catch_up()
        told = origin.task or self._senders.get(origin.port)
        if told in self._running:
            return told
        # A thread of the node's own making has no task: take the one that holds all that run.
        enclosing = {name.rpartition("/")[0] for name in self._running}
        leaves = [name for name in self._running if name not in enclosing]
        shared = posixpath.commonpath(leaves) if leaves else OUTSIDE
        return shared if shared in self._running else OUTSIDE

    def life(self, ending: Ending, exit_status: int, ended: float) -> Life:
        self._catch_up()
        stdout, stderr = (_tail(self._folder / name) for name in (STDOUT, STDERR))
        return Life(
            started=self._started,
            ended=ended,
            ending=ending,
            exit_status=exit_status,
            result=_last_json(stdout) if ending is Ending.EXITED else None,
            stdout=_last_whole_lines(stdout),
            stderr=_last_whole_lines(stderr),
            probe_answered=self._answered,
            runs=tuple(self._runs),
            tasks=tuple(TaskRun(**task) for task in self._all_tasks),
            tools=tuple(ToolRun(**call) for call in self._tools.values()),
            databases=tuple(self._lists["databases"]),
            states=self._states,
            points=tuple(self._lists["points"]),
            checkpointed=tuple(self._lists["checkpointed"]),
            refused=tuple(self._lists["refused"]),
            probe_problems=tuple(self._lists["probe_problems"]),
            study=Study.model_validate(self._study) if self._study else None,
        )

    def _catch_up(self) -> None:
        *lines, self._unfinished_line = (self._unfinished_line + self._file.read()).split(b"\n")
        for line in lines:
            try:
                self._take(json.loads(line))
            except (ValueError, KeyError, TypeError):
                self._lists["probe_problems"]["its journal is damaged"] = None

    def _take(self, facts: dict[str, Any]) -> None:
        event, at = facts.pop("event"), facts.pop("at")
        self._deeds += event in ("run-ended", "commit", "writing", "tool", "tool-ended")
        match event:
            case "point":
                self._lists["points"][facts["name"]] = None
            case "task":
                self._tasks[facts["name"]] = task = facts | {"started": at}
                self._all_tasks.append(task)
                self._running[facts["name"]] = None
            case "task-ended":
                self._tasks[facts["name"]].update(facts, ended=at)
                self._running.pop(facts["name"], None)
            case "task-stored":
                self._tasks[facts["name"]]["stored"] = True
            case "checkpoint-stored":
                self._lists["checkpointed"][str(facts["thread"])] = None
            case "sending":
                self._senders[facts["port"]] = facts["task"]
            case "writing":
                self.file_writers[facts["path"]] = facts["task"] or OUTSIDE
            case "run":
                known = {*self._states, *(run.thread for run in self._runs)}
                inherited = facts["found_checkpoint"] and facts["thread"] not in known
                self._runs.append(GraphRun(**facts, inherited=inherited))
            case "run-ended":
                self._runs_ended += 1
            case "tool":
                call = facts.pop("call")
                self._tools[call] = facts | {"started": at}
            case "tool-ended":
                self._tools[facts["call"]]["ended"] = at
            case "database":
                if facts["service"] and facts["path"] not in self._lists["databases"]:
                    self._note(facts["service"], OPEN, "", Disposition.READ, OUTSIDE, at)
                self._lists["databases"][facts["path"]] = None
            case "commit":
                table, task = f"/{facts['table']}", facts["task"]
                self._note(facts["service"], COMMIT, table, Disposition.COMMITTED, task, at)
            case "state":
                self._states[facts["thread"]] = facts["values"]
                self.stored_at[facts["thread"]] = at
            case "study":
                self._study.setdefault(facts.pop("part"), []).append(facts)
            case "refused":
                self.refuse(facts["address"])
            case "problem":
                self._lists["probe_problems"][facts["text"]] = None
            case "unlike-cold":
                self.unlike_cold = facts["reason"]
            case "hello":
                self._answered = True

    def _note(
        self, service: str, method: str, path: str, what: Disposition, task: str, at: float
    ) -> None:
        self._attempts.append(
            Attempt(service=service, method=method, path=path, disposition=what, task=task, at=at)
        )


def _tail(file: Path) -> str:
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - MAX_RESULT_BYTES))
        return stream.read().decode(errors="replace")


def _last_whole_lines(text: str) -> str:
    """Cut between words, or the rest of a secret would no longer be known for one."""
    if len(text) <= _KEPT_CHARACTERS:
        return text
    return "… " + "".join(text[-_KEPT_CHARACTERS:].split(maxsplit=1)[1:])


def _last_json(stdout: str) -> JsonValue:
    """The last line, or the indented document that it closes."""
    text = "\n" + stdout.rstrip()
    last = text.rpartition("\n")[2]
    opener = {"}": "\n{", "]": "\n["}.get(last)
    try:
        return parse_json(text[text.rfind(opener) :] if opener else last)
    except ValueError:
        return None
