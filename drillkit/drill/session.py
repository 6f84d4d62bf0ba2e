"""What the phases of a drill share: where trials run, how long they may take, where they go."""

import asyncio
import contextlib
import copy
import functools
import itertools
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, TypeVar

from drillkit.common.log import log
from drillkit.drill.checks import Checks
from drillkit.drill.earlier import EarlierRuns
from drillkit.options import Options
from drillkit.plan import trials as plan
from drillkit.records.events import Event, Listener, PhaseStarted, RunFinished
from drillkit.records.history import History, Trial
from drillkit.records.paths import RunPath, on_path
from drillkit.redact import OutputRedactor
from drillkit.scenario.keys.faults import FAULTS
from drillkit.scenario.schema import Project
from drillkit.store.folder import ResultFolder
from drillkit.workers.ctrl_c import stopping_at_once
from drillkit.workers.runner import Runner

T = TypeVar("T")

BASELINE_LIMIT_SECONDS = 600

_is_unannounced = ContextVar("is_unannounced", default=False)


class Session:
    def __init__(
        self,
        project: Project,
        options: Options,
        runner: Runner,
        listen: Listener,
        redactor: OutputRedactor,
        started: datetime,
    ) -> None:
        self.project, self.options, self.runner, self.listen = project, options, runner, listen
        self.redactor, self.started = redactor, started
        self.command = redactor.command(project.scenario.target.title)
        spent = (datetime.now(UTC) - started).total_seconds()
        self.deadline = time.monotonic() - spent + (options.budget or math.inf)
        self.folder = ResultFolder(options.out)
        self.earlier = EarlierRuns(self.folder, project.scenario)
        self.seeds = plan.hash_seeds(options.seed)
        self._checks = Checks(project, redactor.text)
        self._numbers = itertools.count(1)
        self._slowest_seconds: float | None = None
        self.path, self.suffix = RunPath(), ""
        """The suffix ends the names of the path's runs with no kill."""

    def on(self, path: RunPath, number: int) -> "Session":
        """The same session for the trials of one path, which is the drill's `number`th."""
        own = copy.copy(self)
        own.path, own.suffix = path, f"-path-{number}" * (number > 1)
        own.listen = functools.partial(_tell_with_path, self.listen, path)
        own._slowest_seconds = None
        return own

    @property
    def limit_seconds(self) -> float:
        if self.project.scenario.target.timeout:
            return self.project.scenario.target.timeout
        slowest = self._slowest_seconds
        return BASELINE_LIMIT_SECONDS if slowest is None else 5 * slowest + 10

    @property
    def heading(self) -> dict[str, Any]:
        """The fields of results and of an audit that say which run this was."""
        run = {"seed": self.options.seed, "runtime": self.runner.runtime}
        return run | {"command": self.command, "started": self.started}

    def allow_for(self, baseline_seconds: float) -> None:
        self._slowest_seconds = max(baseline_seconds, self._slowest_seconds or 0)

    def new_trial(self, kills: plan.Kills, **fields: Any) -> Trial:
        manner = FAULTS[kills[0].fault].manner if kills and kills[0].fault else None
        return Trial(
            name=f"trial-{next(self._numbers)}",
            kills=tuple(point.name for point in kills),
            hash_seeds=plan.seeds_for(kills, self.seeds, manner),
            manner=manner,
            path=self.path,
            **fields,
        )

    async def run(self, trial: Trial, cold: bool = False, time_factor: int = 1) -> History:
        """`time_factor` multiplies the time limit."""
        trial = trial.model_copy(update={"path": self.path})
        if history := self.earlier.take(trial, cold or not self.runner.forking.is_on):
            await asyncio.sleep(0)  # Or Ctrl-C would wait for all of them to be judged.
            return history
        history = self.earlier.with_earlier_digests(
            await self.run_unstored(trial, cold, time_factor)
        )
        self.folder.save_history(history)
        return history

    async def run_unstored(self, trial: Trial, cold: bool = False, time_factor: int = 1) -> History:
        limit_seconds = time_factor * self.limit_seconds
        trial = self.redactor.for_the_probe(trial)
        history = await self.runner.run(trial, limit_seconds, cold)
        # Its choices come from redacted histories, and a second pass might rename the path.
        history = history.model_copy(
            update={"trial": history.trial.model_copy(update={"path": trial.path})}
        )
        manner = "warm" if history.warm else "cold"
        log.info("%s ran %s in %.2f s", history.trial.name, manner, history.seconds)
        if trial.name.startswith("baseline-1"):
            self.redactor.note(history)
        with stopping_at_once():
            return self._checks.applied_to(history)

    async def run_unjudged(
        self, title: str, trials: Sequence[Trial], take: Callable[[History], None]
    ) -> None:
        async def run(trial: Trial) -> None:
            take(await self.run(trial))
            self.listen(RunFinished())

        if trials:
            self.listen(PhaseStarted(title, len(trials)))
            await self.each(iter(trials), run)

    async def each(
        self, items: Iterator[T], work: Callable[[T], Awaitable[None]], at_a_time: int = 0
    ) -> None:
        """Take the next item only when there is room for it, so that `items` can stop early."""

        async def worker() -> None:
            for item in items:
                await work(item)

        async with side_by_side() as workers:
            for _ in range(at_a_time or self.runner.capacity):
                workers.create_task(worker())


@contextlib.asynccontextmanager
async def side_by_side() -> AsyncIterator[asyncio.TaskGroup]:
    """A task group that raises its first error as it is."""
    try:
        async with asyncio.TaskGroup() as tasks:
            yield tasks
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


@contextlib.contextmanager
def unannounced() -> Iterator[None]:
    """For a task's runs beside a phase, which the listener must not count as the phase's."""
    before = _is_unannounced.set(True)
    try:
        yield
    finally:
        _is_unannounced.reset(before)


def _tell_with_path(listen: Listener, path: RunPath, event: Event) -> None:
    if _is_unannounced.get():
        return
    if isinstance(event, PhaseStarted):
        event = PhaseStarted(on_path(event.title, path.name), event.runs)
    listen(event)


def part_way_to(deadline: float, share: float) -> float:
    now = time.monotonic()
    return now + (deadline - now) * share
