"""One drill's use of a warm pool.

A drill asks for its runs in turn: a cold baseline, warm ones, trials, the audit. After an edit it
will ask for much the same as before, so those are all started at once, on the new code. The drill
still makes its own plan, and gets such a run only where it asks for that very trial.
"""

import asyncio
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from drillkit.records.history import Ending, History, Trial
from drillkit.records.paths import RunPath
from drillkit.scenario.keys.faults import FAULTS
from drillkit.watch.imports import parents_fit
from drillkit.watch.warm_pool import Unfit, WarmPool
from drillkit.workers.forking import Forking
from drillkit.workers.runner import Spending

_NUMBERED = re.compile(r"trial-\d+")
# Repeats and the controls of damage are not among them: they show what happens later than a trial.
_MAY_RUN_AHEAD = re.compile(r"(trial|study|explore)-\d+|control-0-.*")


class Asked(NamedTuple):
    trial: Trial
    limit_seconds: float

    @property
    def key(self) -> str:
        """A trial's number says only where it stands in the plan."""
        is_numbered = _NUMBERED.fullmatch(self.trial.name)
        return self.trial.model_dump_json(exclude={"name"} if is_numbered else None)


class WatchingRunner:
    def __init__(self, warm: WarmPool, is_reused: bool) -> None:
        self._warm, self._pool = warm, warm.pool
        self.runtime, self.reason = self._pool.runtime, self._pool.reason
        self.forking = self._pool.forking
        # The pool's is of the files before the edits, and no drill may be continued on those.
        self.fingerprint = self._pool.fingerprint + " with edits" * is_reused
        self.asked: list[Asked] = []
        """For runs that need not be cold. The first is the survey."""
        self._is_reused, self._fits = is_reused, not is_reused
        self._waiting: dict[str, Asked] = {}
        self._ahead: dict[str, tuple[Asked, asyncio.Task[History]]] = {}

    @property
    def capacity(self) -> int:
        return self._pool.capacity

    @property
    def spending(self) -> Spending:
        return self._pool.spending

    def run_ahead(self, earlier: Sequence[Asked], failed: Collection[str], jobs: int) -> None:
        """`earlier` is what an earlier drill of this scenario asked for."""
        first, *others = earlier
        self._ahead[first.key] = first, (survey := self._warm.start(self._survey(first)))

        def urgency(each: Asked) -> tuple[bool, ...]:
            """A late resume waits for a second, which the others can fill."""
            points = each.trial.points
            has_failed = any(point.name in failed for point in points)
            return not has_failed, not any(point.late for point in points), bool(points)

        self._waiting = {x.key: x for x in sorted(_worth_running_ahead(others), key=urgency)}
        for _ in range(self.capacity):
            if jobs > 1:
                self._start_the_next()
            else:  # Such a target may not bear a second life beside it.
                survey.add_done_callback(self._start_the_next)

    def stop_running_ahead(self) -> None:
        self._waiting.clear()

    async def run(self, trial: Trial, limit_seconds: float, cold: bool) -> History:
        asked = Asked(trial, limit_seconds)
        if cold:
            return await asyncio.shield(self._warm.start(self._pool.run(*asked, cold=True)))
        self.asked.append(asked)
        is_survey = self._is_reused and len(self.asked) == 1
        # Not before a fork is needed: code that breaks early imports less, and costs no pool.
        if not (is_survey or self._fits):
            raise Unfit("the imports have changed")
        if history := await self._take(asked, is_survey):
            return history
        run = self._survey(asked) if is_survey else self._pool.run(*asked, cold=False)
        return await asyncio.shield(self._warm.start(run))

    async def _survey(self, asked: Asked) -> History:
        history = await self._warm.survey(*asked, found := Forking(is_wanted=True))
        self._fits = found.is_on and parents_fit(self.forking.surveys, found.surveys)
        if not self._fits:
            self.stop_running_ahead()
        return history

    async def _take(self, asked: Asked, is_survey: bool) -> History | None:
        """Once only: a trial that is asked for again is to be tried again."""
        self._waiting.pop(asked.key, None)
        if asked.key not in self._ahead:
            return None
        guess, run = self._ahead.pop(asked.key)
        await asyncio.wait([run])
        if run.exception() or not (is_survey or self.forking.is_on):
            return None
        history = run.result()
        if guess.limit_seconds != asked.limit_seconds and any(
            life.ending is Ending.TIMED_OUT or life.seconds >= asked.limit_seconds
            for life in history.lives
        ):
            return None
        trial = history.trial.model_copy(update={"name": asked.trial.name})
        return history.model_copy(update={"trial": trial})

    def _start_the_next(self, _: object = None) -> None:
        if self._waiting and self.forking.is_on:
            asked = self._waiting.pop(key := next(iter(self._waiting)))
            run = self._warm.start(self._pool.run(*asked, cold=False))
            self._ahead[key] = asked, run
            run.add_done_callback(self._start_the_next)


def _worth_running_ahead(earlier: Iterable[Asked]) -> Iterable[Asked]:
    """Of a path's warm baselines only one, since the last must come a second after the first."""
    paths: set[RunPath] = set()
    for each in earlier:
        trial = each.trial
        if trial.name.startswith("baseline-") and trial.path not in paths:
            paths.add(trial.path)
            yield each
        elif _MAY_RUN_AHEAD.fullmatch(trial.name) and not trial.kill_after:
            yield from [each] * (not (trial.fault and FAULTS[trial.fault].runs_alone))
