"""What every adapter shares: the journal, task names, and holding still at the chosen point."""

import atexit
import contextlib
import itertools
import json
import os
import re
import signal
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from .background import Background
from .printing import Printing
from .settings import Settings
from .sources import Sources, Stack
from .stores.readings import Readings

T = TypeVar("T")
Position = tuple[tuple[int, int], ...]

# The events that part what is printed before, during and after the work.
_TURNS = {"run", "run-ended", "task", "task-ended"}


class Task(NamedTuple):
    name: str
    position: Position


class Job(NamedTuple):
    """A task that came from a queue. Any process may get it, so all within it is named after it."""

    name: str
    threads: dict[str | None, str]
    settings: tuple[tuple[str, int], ...] = ()


current_task: ContextVar[Task | None] = ContextVar("drillkit_task", default=None)
current_job: ContextVar["Job | None"] = ContextVar("drillkit_job", default=None)
current_tool: ContextVar[str | None] = ContextVar("drillkit_tool", default=None)
is_saving = ContextVar("drillkit_saving", default=False)
CHECKPOINTS = "a checkpointer"
EVERY_PLACE = "*:*"
"""The aim of a life whose crash states are read."""


@contextlib.contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    """With no token, since a generator may end in another context than it began in."""
    outer = variable.get()
    variable.set(value)
    try:
        yield
    finally:
        variable.set(outer)


def saving() -> contextlib.AbstractContextManager[None]:
    """What is written within this is a checkpoint, also if the user's own class writes it."""
    return setting(is_saving, True)


def label(node: str) -> str:
    """A node's name with the punctuation of point names escaped."""
    return re.sub(
        r"[^\w.-]|^-$", lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), node
    )


def _claim(folder: str) -> bool:
    """True for the one process that asks first."""
    try:
        os.mkdir(folder)
    except FileExistsError:
        return False
    return True


class Probe:
    of_this_process: "Probe"
    stand_in_for: Callable[[str, int], tuple[Any, ...] | None]
    """For a library that connects in native code. It refuses an address that is not declared."""

    def __init__(self, settings: Settings) -> None:
        Probe.of_this_process = self
        self.settings = settings
        """As at the start. In a fork they are its parent's, so without this life's aim."""
        self.own_folders = settings["own_folders"]
        self.sources = Sources(settings["code"])
        self.aimed = self.withholding = self.marks_steps = self.lives_on = False
        self.graphs_running = 0
        self.at_exit: list[Callable[[], None]] = []
        self.at_graph_start: list[Callable[[], None]] = []
        self.after_each_event: Callable[[], None] | None = None
        self._running: dict[str, None] = {}
        self._journal: int | None = None
        self._printing: Printing | None = None
        self._readings: Readings | None = None
        self._background: Background | None = None
        self._defined: set[str] = set()
        self._offered: set[str] = set()
        self._hold_pipe = self.claims = ""
        self._place: str | None = None
        self._aimed_task: str | None = None
        self._occurrences: dict[tuple[str, str], Iterator[int]] = {}
        self._threads: dict[str | None, str] = {}
        self._thread_numbers = itertools.count(1)
        self._claimed: dict[str, int] = {}
        self._prefix = settings["process"] and label(settings["process"]) + "/"
        self._life = 0
        self._untold_states: dict[str, Callable[[], object]] = {}
        self._ran_graph_in: int | None = None
        self._process = ""
        self._new_lock()
        os.register_at_fork(after_in_child=self._new_lock)
        atexit.register(self._at_exit)

    def _new_lock(self) -> None:
        self._naming = threading.Lock()

    def begin_life(self, settings: Settings) -> None:
        # Appends to a file are whole lines, need no reader, and outlast SIGKILL.
        self._journal = os.open(settings["journal"], os.O_WRONLY | os.O_APPEND)
        self._hold_pipe, self._life = settings["hold_pipe"], settings["life"]
        self.claims = settings["claims"]
        if aim := settings["aim"]:
            self._place, self._aimed_task = aim["place"], aim["task"]
            self.aimed, self.withholding, self.lives_on = True, aim["unsaved"], aim["lives_on"]
        if self._place == EVERY_PLACE:
            self._background = Background(self.sources, self.own_folders, self.tell)
        self.marks_steps = settings["marks_steps"]
        self._printing = None if settings["is_stopped"] else Printing()
        self._readings = Readings(pipe) if (pipe := settings["readings_pipe"]) else None
        self.tell("hello")

    def tell(self, event: str, **facts: object) -> None:
        if event in _TURNS:
            self.tell_printed()
        if self._background:  # A point at the wire goes by the last event before it.
            facts["has_background_work"] = self._background.may_act()
        if self._journal is not None:
            line = json.dumps({"event": event, "at": time.time(), "pid": os.getpid(), **facts})
            os.write(self._journal, line.encode() + b"\n")
            if self.after_each_event:
                self.after_each_event()

    def tell_printed(self, in_a_run: bool = False) -> None:
        if self._printing and (text := self._printing.take()):
            self.tell("printed", text=text, in_a_run=in_a_run)

    def note(self, part: str, **facts: object) -> None:
        """Add to a part of the life's study."""
        self.tell("study", part=part, **facts)

    def number(self, series: str, name: str) -> str:
        """`name`, then `name#2`, and so on."""
        occurrence = next(self._occurrences.setdefault((series, name), itertools.count(1)))
        return name if occurrence == 1 else f"{name}#{occurrence}"

    def graph_starting(self, thread: str | None) -> str:
        """Returns what starts the names of a thread's tasks."""
        with self._naming:  # Two threads that begin at once are still one process.
            if self._ran_graph_in != os.getpid():
                self._ran_graph_in, self._process = os.getpid(), self._claim_process_number()
        for action in self.at_graph_start:
            action()
        job = current_job.get()
        return (f"{job.name}/" if job else self._process) + self.thread_prefix(thread)

    def thread_prefix(self, thread: str | None) -> str:
        """A thread's id may be random, so it goes by when it was first met."""
        if job := current_job.get():
            own = f"thread{len(job.threads) + 1}/" if job.threads else ""
            return job.threads.setdefault(thread, own)
        if thread not in self._threads:
            number = next(self._thread_numbers)
            self._threads[thread] = "" if number == 1 else f"thread{number}/"
        return self._threads[thread]

    def _claim_process_number(self) -> str:
        """Several processes of one life may run graphs, and their names must not collide."""
        number = self._claim_number(f"{self._hold_pipe}-process")
        return self._prefix + ("" if number == 1 else f"process{number}/")

    def job_starting(self, name: str) -> Job:
        """Jobs are counted across a worker's children and replicas, since any may get the next."""
        return Job(self._prefix + self.number_across_children("job", label(name)), {})

    def number_across_children(self, series: str, name: str) -> str:
        digest = zlib.crc32(name.encode())  # A name may be too long for a folder's.
        number = self._claim_number(f"{self.claims}-{series}-{digest}")
        return name + f"#{number}" * (number > 1)

    def _claim_number(self, series: str) -> int:
        numbers = itertools.count(self._claimed.get(series, 0) + 1)
        self._claimed[series] = number = next(x for x in numbers if _claim(f"{series}-{x}"))
        return number

    def task_started(self, task: Task, ahead_of_saves: bool) -> None:
        if task.name == self._aimed_task:
            self.tell_states()  # A kill at the wire comes with no warning.
        self._running[task.name] = None
        job = current_job.get()
        facts = {"ahead_of_saves": ahead_of_saves, "job": job and job.name}
        settings = job.settings if job and job.name == task.name else ()
        self.tell("task", name=task.name, position=task.position, settings=settings, **facts)

    def task_ended(self, task: Task, ending: str, wrote: Iterable[str], **more: object) -> None:
        self._running.pop(task.name, None)
        self.tell("task-ended", name=task.name, ending=ending, wrote=sorted(set(wrote)), **more)
        if self._readings and ending == "returned":
            self._readings.task_returned(task.name)

    def wrote(self) -> None:
        """The running task has written to a watched store, or may have."""
        if self._readings:
            self._readings.writers.add(self.acting_task())

    def define(self, node: str, find: Callable[[], Stack]) -> None:
        if node not in self._defined:
            self._defined.add(node)
            self.tell("definition", node=node, source=find())

    def offer(self, tools: Iterable[str]) -> None:
        if new := sorted(set(map(str, tools)) - self._offered):
            self._offered.update(new)
            self.tell("offered", tools=new)

    def acting_task(self) -> str:
        """A thread of a library's own has no task, so it gets the one that holds all that run."""
        if task := current_task.get():
            return task.name
        running = list(self._running)
        enclosing = {name.rpartition("/")[0] for name in running}
        leaves = [name for name in running if name not in enclosing]
        shared = os.path.commonpath(leaves) if leaves else "-"
        return shared if shared in running else "-"

    def graph_ended(self) -> None:
        self.tell("run-ended")

    def state_stored(self, thread: str, describe: Callable[[], object]) -> None:
        """Describing a state is costly, so it waits until the life is about to end."""
        self._untold_states[thread] = describe
        if self.lives_on:  # Its end comes with no warning.
            self.tell_states()

    def tell_states(self) -> None:
        states, self._untold_states = self._untold_states, {}
        for thread, describe in states.items():
            try:
                self.tell("state", thread=thread, values=describe())
            except Exception as error:
                self.tell("problem", text=f"cannot read the state of thread {thread}: {error!r}")

    def is_aim(self, kind: str, task: str) -> bool:
        if task.partition(":")[0] == "-":  # In a system, drillkit names it after its process.
            task = self._prefix + task
        return self._place in (f"{kind}:{task}", f"{kind}:*", EVERY_PLACE)

    def reach(self, kind: str, task: str) -> None:
        """Note a point. At the chosen one, hold still until killed or let go."""
        self.tell("point", name=f"{kind}:{task}")
        if not self.is_aim(kind, task):
            return
        if not (self.lives_on or _claim(f"{self.claims}-kill-{self._life}")):
            return  # Another replica came here first, and this one is to live.
        self.tell_states()
        with open(self._hold_pipe, "wb", buffering=0) as pipe:
            pipe.write(b"!")
        while not self.lives_on:
            # This stops every thread, so no sibling runs on and no timeout fires.
            os.kill(os.getpid(), signal.SIGSTOP)
        with open(f"{self._hold_pipe}-answer", "rb", buffering=0) as answer:
            answer.read(1)

    def step(self, store: str) -> None:
        """Note that the target is about to write to a store of its own."""
        task = current_task.get()
        # While a graph runs, a write by no task is its checkpointer's.
        if self.marks_steps and (task or not self.graphs_running):
            name = task.name if task else f"{self._prefix}-"
            self.reach("step", self.number("step", f"{name}:{label(store)}"))

    def _at_exit(self) -> None:
        self.tell_printed()
        if self._ran_graph_in == os.getpid():
            self.reach("exit", self._process + "run")
        for action in self.at_exit:
            action()
