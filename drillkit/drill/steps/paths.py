"""Settles which paths a drill follows, and takes the baselines of each."""

import time
from collections import deque
from collections.abc import Sequence

from drillkit.drill.judging.kill_comparator import KillComparator
from drillkit.drill.paths import DrilledPath
from drillkit.drill.session import Session, part_way_to
from drillkit.drill.steps.baselines import Baselines
from drillkit.drill.steps.exploring import Exploration
from drillkit.judge.doubts import NO_POINT
from drillkit.plan.exploring.new_points import KnownPoints
from drillkit.plan.points import find_points
from drillkit.records.events import PhaseStarted, RunFinished
from drillkit.records.history import History, Trial
from drillkit.records.paths import RunPath
from drillkit.records.verdicts import Doubt

_PATHS_AT_A_TIME = 3  # Each waits a second for the clock, but may need warm parents of its own.
_SHARE_OF_A_BUDGET = 1 / 3


class Paths:
    def __init__(self, session: Session) -> None:
        self._session, self._options = session, session.options
        self._opened = 0
        self.drilled: list[DrilledPath] = []
        self.doubts: list[Doubt] = []
        self.notes: list[str] = []

    async def take_baselines(self) -> None:
        first, *others = self._options.paths_of(self._session.project.scenario)
        await self._take(self._open(first))
        await self._take_all("Baselines of the other inputs", [self._open(x) for x in others])
        if self._is_worth_exploring():
            await self._explore()
        self._keep_new_points()

    def _open(self, path: RunPath, adds: tuple[str, ...] = ()) -> DrilledPath:
        self._opened += 1
        session = self._session.on(path, self._opened)
        self.drilled.append(opened := DrilledPath(session, Baselines(session), adds))
        return opened

    async def _take(self, path: DrilledPath, announced: bool = True, cold: bool = False) -> None:
        if not (expectation := await path.baselines.take(announced, cold)):
            path.stopped_by = path.baselines.doubts
            return
        path.comparator = KillComparator(path.session, path.baselines, expectation)
        path.points = find_points(path.baselines.histories, path.name)
        if not path.points:
            path.stopped_by = [] if path.adds else [NO_POINT]
        elif not expectation.is_reconciled:
            path.stopped_by = expectation.doubts

    async def _take_all(self, title: str, paths: Sequence[DrilledPath]) -> None:
        async def take(path: DrilledPath, cold: bool = False) -> None:
            await self._take(path, announced=False, cold=cold)
            self._session.listen(RunFinished())

        if paths:
            self._session.listen(PhaseStarted(title, len(paths)))
        waiting = deque(paths)
        # Forks are trusted once they have been seen to behave like a new process.
        while waiting and not any(each.comparator for each in self.drilled):
            await take(waiting.popleft(), cold=True)
        await self._session.each(iter(waiting), take, _PATHS_AT_A_TIME)

    def _is_worth_exploring(self) -> bool:
        """A run that failed before its model answered would fail under any answer."""
        firsts = [run for each in self.drilled for run in each.baselines.histories[:1]]
        can_be_steered = any(
            call.source in ("built-in", "script") for run in firsts for call in run.answers
        ) or any(x.ending == "interrupted" for run in firsts for x in run.last.tasks)
        is_wanted = self._session.project.scenario.explore and not self._options.is_replay
        return bool(is_wanted and (can_be_steered or any(x.last.approvals for x in firsts)))

    async def _explore(self) -> None:
        session, inputs = self._session, list(self.drilled)
        hide = session.redactor.text
        self._deadline = part_way_to(session.deadline, _SHARE_OF_A_BUDGET)
        session.allow_for(max(each.baselines.histories[0].seconds for each in inputs))
        exploration = Exploration(
            session.project, self._run, self._options.seed, session.seeds[0], lambda x: hide(x) != x
        )
        await exploration.explore([each.session.path for each in inputs])
        self.doubts += exploration.doubts
        self.notes += exploration.notes
        found = [self._open(path, adds) for path, adds in exploration.paths.items()]
        await self._take_all("Baselines of the paths that were found", found)
        for each in found:
            if _has_failed(each):
                self._drop(each, f"The path {each.name} was left out, as it does not always end.")
        kept = {each.session.path for each in found if each.can_be_killed}
        for each in filter(_has_failed, inputs):
            path = each.session.path
            if error := exploration.error_got_past(path, kept):
                on = f" on {path.input}" * bool(path.input)
                note = f"The usual made-up answers fail{on}, so others were drilled."
                self._drop(each, f"{note} They ended with: {error}")

    async def _run(self, title: str, trials: Sequence[Trial]) -> list[History]:
        session, histories = self._session, {}

        async def run(trial: Trial) -> None:
            histories[trial.name] = await session.run_unstored(trial)
            session.listen(RunFinished())

        session.listen(PhaseStarted(title, len(trials)))
        await session.each((x for x in trials if time.monotonic() < self._deadline), run)
        return [histories[each.name] for each in trials if each.name in histories]

    def _drop(self, path: DrilledPath, note: str) -> None:
        self.drilled.remove(path)
        self.doubts += path.baselines.refusals
        self.notes.append(note)

    def _keep_new_points(self) -> None:
        """An input was named for its data, so it keeps all of its points."""
        known = KnownPoints()
        for at, path in enumerate(each for each in self.drilled if each.can_be_killed):
            new = known.add(path.points, path.baselines.histories[0])
            if at and path.is_explored:
                path.points = new


def _has_failed(path: DrilledPath) -> bool:
    return not path.comparator and path.baselines.has_crashed
