"""Runs the trials of a path for as long as they are wanted, and hands their damage to a review."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from drillkit.drill.judging.comparator import Comparator
from drillkit.drill.judging.judgements import by_number
from drillkit.drill.judging.review import CONFIRMING, Review
from drillkit.drill.session import Session, side_by_side
from drillkit.judge.doubts import never_reached
from drillkit.judge.judgement import Judgement
from drillkit.records.events import PhaseStarted, RunFinished
from drillkit.records.history import History, Trial
from drillkit.records.verdicts import Doubt

_TRIES = {True: 6, False: 3}  # for a point that every baseline reached, and one that only some did

FollowUp = Callable[[History, Judgement], None]


class Planned(NamedTuple):
    trial: Trial
    always_reached: bool = False


class Trials:
    def __init__(
        self, session: Session, comparator: Comparator, deadline: float, before: "Trials | None"
    ) -> None:
        """`before` are those of the path before this one."""
        self._session, self.comparator, self.deadline = session, comparator, deadline
        self.review: Review = Review(session, comparator, before.review if before else None)
        self._judgements = self.review.judgements
        self._planned: list[Trial] = []
        self._are_all_clean = True
        self.doubts: list[Doubt] = []

    @property
    def judgements(self) -> list[Judgement]:
        return list(self._judgements)

    @property
    def left_out(self) -> list[str]:
        unrun = (trial for trial in self._planned if not self._judgements.has(trial.name))
        return [trial.title for trial in sorted(unrun, key=lambda each: by_number(each.name))]

    @property
    def should_stop(self) -> bool:
        review, fails_fast = self.review, self._session.options.fail_fast
        if fails_fast and (review.has_unchecked_damage or review.has_a_sure_finding):
            return True
        return time.monotonic() > self.deadline

    async def run(
        self, title: str, planned: Iterable[Planned], follow_up: FollowUp = lambda *_: None
    ) -> None:
        waiting = deque(planned)
        self._planned += [each.trial for each in waiting]

        def while_wanted() -> Iterator[Planned]:
            while waiting and not self.should_stop:
                yield waiting.popleft()

        async def try_one(each: Planned) -> None:
            for damage in filter(
                self.review.takes_early, (await self._try(each, follow_up)).damage
            ):
                checks.append(beside.create_task(self.review.check_early(damage)))

        # Under --fail-fast, damage that the checks clear or do not confirm lets the rest go on.
        while waiting and not self.should_stop:
            self._session.listen(PhaseStarted(title, len(waiting)))
            checks: list[asyncio.Task[None]] = []
            async with side_by_side() as beside:
                await self._session.each(while_wanted(), try_one)
                if under_way := [each for each in checks if not each.done()]:
                    self._session.listen(PhaseStarted(CONFIRMING, len(under_way)))
                    for check in asyncio.as_completed(under_way):
                        await check
                        self._session.listen(RunFinished())
            await self.review.check_damage()

    async def _try(self, planned: Planned, follow_up: FollowUp) -> Judgement:
        trial, always_reached = planned
        for _ in range(_TRIES[always_reached]):
            history, judgement = await self._run_and_judge(trial)
            self._judgements.keep(judgement)
            if judgement.result.verdict != "skipped" or history.kills_landed:
                break
        else:
            if always_reached:
                self.doubts.append(never_reached(trial, _TRIES[True]))
        if judgement.damage:
            self.review.note_damage(history)
            started = history.lives[0].started
            self._session.folder.note_damage(judgement.result.title_and_draw, started)
        follow_up(history, judgement)
        self._session.listen(RunFinished(judgement.result))
        return judgement

    async def _run_and_judge(self, trial: Trial) -> tuple[History, Judgement]:
        """A copy of a crash state can only pass a trial, and only while every trial is clean."""
        if not self._are_all_clean:
            trial = trial.model_copy(update={"may_start_from_a_copy": False})
        history = await self._session.run(trial)
        judgement = await self._judgements.judge(history)
        self._are_all_clean &= judgement.is_clean
        if history.from_a_copy and not judgement.is_clean:
            return await self._run_and_judge(trial)
        return history, judgement
