"""Sealed runs of a draft, with no kill."""

import asyncio
import re
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from drillkit.common.wording import last_lines
from drillkit.drill.steps.exploring import Exploration
from drillkit.judge.baseline import health
from drillkit.judge.doubts import distinct
from drillkit.onboarding.draft import Draft
from drillkit.options import Options
from drillkit.ownership.names import temporary_folder
from drillkit.records.attempts import Attempt
from drillkit.records.history import History, Life, ToolRun, Trial
from drillkit.records.verdicts import Doubt
from drillkit.scenario.load import load_project
from drillkit.scenario.schema import Project, Scenario
from drillkit.workers.local_pool import LocalPool
from drillkit.workers.pool_setup import open_local_pool

LIMIT_SECONDS = 300
_SHORTEST_LIMIT_SECONDS = 20

_FRAME = re.compile(r"(?m)^[ |]*File .*\n(?:[ |]{4,}.*\n)*")
_OF_A_SERVERS_LOG = re.compile(r"(?m)^(INFO|DEBUG):.*\n?")
_OF_CHANCE = re.compile(r"\[[^\]]*redacted[^\]]*\]|\b(?![A-Z_\d]*_)\w*\d\w*")


class DryRun(NamedTuple):
    histories: Sequence[History]
    """The run with the usual answers, and then those that exploring steered elsewhere."""
    runtime: str = "process"
    found: Sequence[History] = ()
    """Those that exploring chose to be drilled."""

    @property
    def drilled(self) -> "DryRun":
        """What a drill will take its baselines of. A key that these do not use is a doubt."""
        unsteered = [
            x for x in self.histories[1:] if not (x.trial.path.steering or x.last.has_failed)
        ]
        return DryRun([self.first, *unsteered, *self.found], self.runtime)

    @property
    def first(self) -> History:
        return self.histories[0]

    @property
    def has_failed(self) -> bool:
        return self.first.last.has_failed

    @property
    def lives(self) -> list[Life]:
        return [each.last for each in self.histories]

    @property
    def attempts(self) -> list[Attempt]:
        return [attempt for each in self.histories for attempt in each.attempts]

    @property
    def tools(self) -> list[ToolRun]:
        return [call for life in self.lives for call in life.tools]

    @property
    def error(self) -> str:
        return error_of(self.first.last)

    def doubts(self, scenario: Scenario) -> list[Doubt]:
        """Those that a drill would have of its first run."""
        failure = health.baseline_failure(self.first, scenario)
        if failure and (error := last_lines(self.error)) not in failure.detail:
            failure = failure.model_copy(update={"detail": error})  # A server may only log it.
        return [*distinct(*filter(None, [failure]), *health.life_doubts(self.first, scenario))]


def error_of(life: Life) -> str:
    """What a life that failed said last, without the lines of code before it."""
    if not life.has_failed:
        return ""
    said = last_lines(_OF_A_SERVERS_LOG.sub("", life.stderr), 40)
    if not _FRAME.search(said + "\n"):
        said = f"{last_lines(life.stdout, 4)}\n{last_lines(said, 6)}"
    last = _FRAME.split(said + "\n")[-1]
    return f"{last}\n{life.failure}".strip()


def gist_of(error: str) -> str:
    """The same for the same error in every run."""
    return _OF_CHANCE.sub("", error)


def project_of(draft: Draft, folder: Path) -> Project:
    """By way of the text, so that what is tried is what gets written."""
    with temporary_folder() as scratch:
        (file := Path(scratch, "scenario.yaml")).write_text(draft.text(), "utf-8")
        return load_project(file, folder)


class Search(NamedTuple):
    """How far a dry run goes beyond its first run."""

    explores: bool
    has_seen_enough: Callable[[DryRun], bool]
    """Asked after each batch of runs."""
    is_out_of_time: Callable[[DryRun], bool]
    """Asked before each run."""


def dry_run(project: Project, runtime: str, search: Search) -> DryRun:
    async def run(out: Path) -> DryRun:
        options = Options(out=out, runtime=runtime, jobs=1, offline=True)
        async with open_local_pool(project, options, secrets.token_bytes(32)) as pool:
            return await _Runs(project, pool, search).make()

    with temporary_folder() as out:
        return asyncio.run(run(Path(out)))


class _Runs:
    def __init__(self, project: Project, pool: LocalPool, search: Search) -> None:
        self._project, self._pool, self._search = project, pool, search
        self._histories: list[History] = []
        self._is_over = False

    async def make(self) -> DryRun:
        scenario, explores = self._project.scenario, self._search.explores
        starts = Options(out=Path()).paths_of(scenario)
        if not (explores and scenario.explore):
            trials = [Trial(name="dry-run", hash_seeds=(1,), path=each) for each in starts]
            await self._run("", trials if explores else trials[:1], cold=not trials[1:])
            return self._so_far
        exploration = Exploration(self._project, self._run)
        await exploration.explore(starts)
        found = [each for each in self._histories if each.trial.path in exploration.paths]
        run = self._so_far._replace(found=found)
        if run.has_failed and exploration.error_got_past(starts[0], exploration.paths):
            # Only the usual made-up answers fail, and a drill does without them.
            return run._replace(histories=[found[0], *(x for x in run.histories if x != found[0])])
        return run

    @property
    def _so_far(self) -> DryRun:
        return DryRun(list(self._histories), self._pool.runtime)

    async def _run(self, _: str, trials: Sequence[Trial], cold: bool = False) -> list[History]:
        if self._is_over:
            return []
        usual = self._histories[0].seconds if self._histories else LIMIT_SECONDS
        limit = min(LIMIT_SECONDS, max(_SHORTEST_LIMIT_SECONDS, 3 * usual))
        before = len(self._histories)
        for trial in trials:
            if not (self._histories and self._search.is_out_of_time(self._so_far)):
                self._histories.append(await self._pool.run(trial, limit, cold))
        batch = self._histories[before:]
        self._is_over = not batch or self._search.has_seen_enough(self._so_far)
        return batch
