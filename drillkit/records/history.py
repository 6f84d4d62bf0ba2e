"""Everything that one trial recorded. Plans and verdicts are pure functions of these."""

from enum import StrEnum
from typing import Literal

from pydantic import Field, JsonValue

from drillkit.common.wording import status
from drillkit.records.attempts import Attempt, Disposition
from drillkit.records.base import Record
from drillkit.records.calls import CallEnding, ModelCall
from drillkit.records.faults import Manner
from drillkit.records.paths import Decision, RunPath, on_path
from drillkit.records.points import Point, Trait
from drillkit.records.source import Stack
from drillkit.records.study import Orders, Study


class Trial(Record):
    """What to run: with no kills, a baseline."""

    name: str
    kills: tuple[str, ...] = ()
    hash_seeds: tuple[int, ...]
    """One for each life."""
    path: RunPath = RunPath()
    explores: int = 0
    """For a run that explores: after how many answers of its model it is taken to loop."""
    manner: Manner | None = None
    """That of the fault that its point names."""
    kill_after: float = 0
    """For a kill inside a task, the seconds from its start."""
    pause_at: str | None = None
    pause_seconds: float = 0
    """For a control: the point at which it holds still in place of a kill, and for how long."""
    swap: Literal["alone", "hot", "resume"] | None = None
    """When the new side takes over: from the start, at a boundary, or after the first kill."""
    hot_at: tuple[str, ...] = ()
    """For a hot swap, the tasks of one step. The models change as the first of them begins."""
    draw: int = 0
    """Runs with the same draw get the same first answers from a sampling model."""
    variants: dict[str, tuple[int, ...]] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Answers to give a question in turn, in place of those that the draw would."""
    plain_ids: bool = False
    """Leave the databases' counters where they are."""
    study: Orders | None = None
    """What to watch or try for an audit. A trial with kills has none."""
    reads_crash_states: Literal["saved", "unsaved"] | None = None
    """It holds still at every point, with background saves stored or withheld."""
    may_start_from_a_copy: bool = False
    """Of the crash state at its one point, if the slot can make one."""

    @property
    def points(self) -> list[Point]:
        return [Point.parse(name) for name in self.kills]

    @property
    def fault(self) -> str | None:
        return Point.parse(self.kills[0]).fault if self.kills else None

    @property
    def overlaps(self) -> bool:
        """Two of its lives run at once."""
        return bool(self.manner and self.manner.overlaps)

    def story(self, point: Point) -> str:
        """What happened to the life that was struck at one of its points."""
        return (self.manner.story if self.manner else "killed {}").replace("{}", point.window())

    @property
    def title(self) -> str:
        if self.swap == "hot":
            return on_path(f"a hot swap before {self.hot_at[0]}", self.path.name)
        events = [*self.kills[:1], *["a swap"] * (self.swap == "resume"), *self.kills[1:]]
        return on_path(" then ".join(events), self.path.name) if events else ""

    def starts_new(self, life: int) -> bool:
        """Whether a life is started on the new side of the swap."""
        return self.swap == "alone" or (self.swap == "resume" and life > 0)


LANGGRAPH = "LangGraph"


class GraphRun(Record):
    """One call of a root graph, or of what another framework has in its place."""

    framework: str = LANGGRAPH
    thread: str | None
    new_input: bool
    """False for a call that continues the thread."""
    found_checkpoint: bool
    durability: str
    saver: str | None
    """The checkpointer's class."""
    shape: str = ""
    """A digest of the graph's nodes, edges and state fields."""
    nodes: tuple[str, ...] = ()
    """Also those of its subgraphs."""
    edges: tuple[tuple[str, str], ...] = ()
    """Those of their conditional edges whose ends are declared."""
    inherited: bool = False
    """It found a checkpoint that this life had not stored."""
    guard_action: str | None = None
    fingerprint: dict[str, str] | None = None
    """These two where the call came from drillkit's guard."""

    def with_subgraph(self, layout: dict[str, object]) -> "GraphRun":
        """`layout` has its nodes and edges."""
        inner = GraphRun.model_validate(vars(self) | layout)
        both = {"nodes": self.nodes + inner.nodes, "edges": self.edges + inner.edges}
        return self.model_copy(update={x: tuple(dict.fromkeys(y)) for x, y in both.items()})


class ToolRun(Record):
    """One call of a LangChain tool, or of a tool on an MCP server."""

    name: str
    arguments: JsonValue
    task: str
    started: float
    ended: float | None = None
    """None unless it succeeded."""
    within: str | None = None
    """The tool that called it."""
    stubbed: bool = False
    error: str = ""
    """What it raised, or the error that it returned, in words that follow its name."""
    server: str = ""
    """The name that its MCP server gives itself."""


class McpTool(Record):
    """One that was called."""

    name: str
    server: str
    hint: Literal["read-only", "idempotent"] | None = None
    """The server's own word."""
    within: str | None = None
    """The LangChain tool that called it."""
    is_a_stand_ins: bool = False
    writes_to_a_store: bool = False
    """To a watched folder or SQLite file."""

    @property
    def wrapper(self) -> str | None:
        """The LangChain tool that is this very tool. An adapter may put a prefix to its name."""
        return self.within if self.within and self.within.endswith(self.name) else None


class TaskRun(Record):
    """One execution of a node or of a @task."""

    name: str
    position: tuple[tuple[int, int], ...]
    """(graph, step) from the root inwards. Tasks depend on each other when their steps differ."""
    started: float
    ended: float | None = None
    ending: Literal["returned", "interrupted", "raised"] | None = None
    wrote: tuple[str, ...] = ()
    led_to: tuple[str, ...] = ()
    """The nodes that it set off, or `__end__`."""
    stored: bool = False
    ahead_of_saves: bool = False
    """The target may run this task before earlier work is stored."""
    process: str = ""
    job: str | None = None
    """The task that a queue's worker ran it in, or its own name if it is that task."""
    settings: tuple[tuple[str, bool | int], ...] = ()
    """Those of a job that decide what becomes of it when it is killed."""

    @property
    def is_a_job(self) -> bool:
        return self.name == self.job

    @property
    def is_a_plain_node(self) -> bool:
        """Of a root graph, and neither a Send nor a @task, whose names have an index."""
        return len(self.position) == 1 and "[" not in self.name


class Line(Record):
    """A line of standard output, or a JSON document over several."""

    content: JsonValue
    """Parsed, if it is an object or a list."""
    when: Literal["before", "during", "between", "after"] | None = None
    """Relative to the life's runs. With no run it is None, or `during` within a task."""


class Ending(StrEnum):
    EXITED = "exited"
    KILLED = "killed"
    TIMED_OUT = "timed-out"
    KILL_MISSED = "kill-missed"
    """It reached its point, but then did not die of SIGKILL."""


class Setback(StrEnum):
    """What a service has seen go wrong with the work. Each is also the name of a cause."""

    NOT_RETRIED = "not-retried"
    OUT_OF_TIME = "out-of-time"
    STARTED_AGAIN = "started-again"
    NONDETERMINISTIC = "nondeterministic"


class Life(Record):
    started: float
    ended: float
    ending: Ending
    lived_on: bool = False
    """A fault struck it, and did not kill it."""
    exit_status: int | None = None
    result: JsonValue = None
    """The last line of output, where that is JSON. For a server, the outcome that it reported."""
    printed: tuple[Line, ...] = ()
    """The end of its output, that line included, if it exited by itself and is no server."""
    failure: str = ""
    """How it let its client down or left a workflow, in words that follow its name."""
    setback: Setback | None = None
    excess: str = ""
    """The limit for which it was taken to hang, in words that follow "it"."""
    approvals: int = 0
    """How many a server accepted."""
    stdout: str = ""
    stderr: str = ""
    probe_answered: bool = False
    probe_problems: tuple[str, ...] = ()
    runs: tuple[GraphRun, ...] = ()
    tasks: tuple[TaskRun, ...] = ()
    tools: tuple[ToolRun, ...] = ()
    mcp_tools: tuple[McpTool, ...] = ()
    definitions: dict[str, Stack] = Field(default_factory=dict)
    """Where each node that ran is defined."""
    tools_offered: tuple[str, ...] = ()
    """The tools that the program made or offered to a model, called or not."""
    databases: tuple[str, ...] = ()
    """The SQLite files that it opened."""
    points: tuple[str, ...] = ()
    """The points that it passed, in order."""
    states: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies defaults)
    """The last state that it stored for each root thread."""
    checkpointed: tuple[str, ...] = ()
    """The root threads that it stored a checkpoint for."""
    refused: tuple[str, ...] = ()
    """Addresses that it tried and was not let through to."""
    study: Study | None = None
    decisions: tuple[Decision, ...] = ()
    """Of its approvals."""
    in_children: tuple[str, ...] = ()
    """Those of its points that a child process was at."""
    traits: tuple[tuple[str, Trait], ...] = ()
    """Of the requests at its points."""
    processes: tuple[str, ...] = ()
    """A system's. Its life lasts from one kill to the next, whichever process they strike."""
    killed: str | None = None
    """The process that this life ended with, while the others lived on."""
    client_failed: bool = False
    """All else had come to rest, and the client failed or was still waiting."""

    @property
    def seconds(self) -> float:
        return self.ended - self.started

    @property
    def framework(self) -> str | None:
        return self.runs[0].framework if self.runs else None

    @property
    def has_failed(self) -> bool:
        return self.exit_status != 0 or bool(self.failure)

    @property
    def exit(self) -> str:
        """How it ended by itself, in words that follow its name."""
        return self.failure or status(self.exit_status)


INTERIM_CUT = "rows and files between later steps (too much to read)"
"""In `uncompared`: the trial's `interim` stops early."""

SET = "$set"
"""In a state, the one key of an object that holds a set's members."""


class FailedCheck(Record):
    name: str
    message: str


class History(Record):
    format: Literal[1] = 1
    trial: Trial
    warm: bool = False
    """Its lives were forked from a parent that had the libraries imported."""
    from_a_copy: bool = False
    """Its first life is that of another run, which was copied at the point and not killed."""
    untested_because: str = ""
    """A fault may find, once it has struck, that the trial tests nothing."""
    lives: tuple[Life, ...]
    attempts: tuple[Attempt, ...] = ()
    interim: tuple[Attempt, ...] = ()
    """Watched rows and files as each task left them, where they differ from the reading before."""
    undeclared: tuple[Attempt, ...] = ()
    """The final content of files and rows that it changed outside every service."""
    uncompared: tuple[str, ...] = ()
    """What else it changed and that nothing compares, such as logs, caches and checkpoints."""
    unmatched: tuple[tuple[str, str], ...] = ()
    """The scenario's keys and patterns that fitted nothing, at a kill or at the end."""
    calls: tuple[ModelCall, ...] = ()
    failed_checks: tuple[FailedCheck, ...] = ()
    crash_states: tuple[int | None, ...] = ()
    """Where they were read, one for each point of the life: the same number while nothing that
    outlives a kill had changed, and None where that could not be told."""

    @property
    def last(self) -> Life:
        return self.lives[-1]

    @property
    def seconds(self) -> float:
        return self.last.ended - self.lives[0].started

    @property
    def kills_landed(self) -> int:
        return sum(life.ending is Ending.KILLED or life.lived_on for life in self.lives)

    @property
    def missed_a_point(self) -> bool:
        """A life ran to its end without meeting the point it was to be killed at."""
        return self.kills_landed < len(self.trial.kills) and self.last.ending is Ending.EXITED

    @property
    def was_restarted(self) -> bool:
        """By its guard."""
        return any(run.guard_action == "restart" for life in self.lives for run in life.runs)

    @property
    def effects(self) -> list[Attempt]:
        return [each for each in self.attempts if each.disposition is Disposition.APPLIED]

    @property
    def commits(self) -> list[Attempt]:
        return [each for each in self.attempts if each.disposition is Disposition.COMMITTED]

    @property
    def answers(self) -> list[ModelCall]:
        """What chat models said."""
        chats = (call for call in self.calls if call.kind == "chat")
        return [call for call in chats if call.ending is CallEnding.ANSWERED]

    @property
    def decisions(self) -> list[Decision]:
        """In an order that races between branches do not change."""
        of_models = (each for call in self.calls for each in call.decisions)
        return sorted({*of_models, *self.last.decisions}, key=_by_key)

    @property
    def states(self) -> dict[str, JsonValue]:
        return {thread: state for life in self.lives for thread, state in life.states.items()}


def _by_key(decision: Decision) -> tuple[object, ...]:
    return len(decision.key), decision.key, decision.kind, decision.narrow_key, decision.options
