"""Further runs with no kill, which show whether a trial's differences come anyway."""

import itertools
from collections.abc import Awaitable, Callable, Iterator, Sequence, Set

from drillkit.drill.judging.comparator import Comparator
from drillkit.drill.judging.confirmations import Group
from drillkit.drill.judging.judgements import Judgements
from drillkit.drill.session import Session
from drillkit.judge.baseline.sampling import redrawn
from drillkit.judge.baseline.undeclared import UNDECLARED_WRITE
from drillkit.judge.judgement import Judgement
from drillkit.records.history import History
from drillkit.records.results import Kind, TrialResult

_MOST_FOR_UNSTEADY_DAMAGE = 60
_FOR_A_SUSPICION = 30
_MAY_COME_OF_A_PAUSE = (Kind.CHANGED_EFFECT, Kind.OUTCOME_DIVERGED)

JudgeAgain = Callable[[Callable[[Judgement], object]], Awaitable[None]]


class Controls:
    """Each method runs only those that are still owed, and has the open trials judged again."""

    def __init__(
        self,
        session: Session,
        comparator: Comparator,
        judgements: Judgements,
        judge_again: JudgeAgain,
    ) -> None:
        self._session, self._comparator = session, comparator
        self._judgements, self._judge_again = judgements, judge_again
        self._seeds: set[int] = set()
        self._answers: list[object] = []
        self._paused: set[str] = set()
        self._suspected: set[str] = set()
        self._unsteady: set[Group] = set()

    def note_answers(self, damaged: History) -> None:
        if (answers := redrawn(damaged)) and answers not in self._answers:
            self._answers.append(answers)
            self._seeds.clear()  # The controls so far had other answers.

    async def on_their_seeds(self) -> None:
        suspects = filter(_may_be_chance, self._judgements)
        if seeds := {seed for each in suspects for seed in each.result.hash_seeds} - self._seeds:
            self._seeds |= seeds
            await self._run(sorted(seeds))

    async def paused(self) -> None:
        """For each changed value, until a pause at its first point has not explained it."""
        while trial := next(self._unpaused(), None):
            self._paused.add(trial.kills[0])
            await self._comparator.add_paused_control(self._session.folder.load_history(trial.name))
            await self._judge_again(_is_open)

    async def for_suspicions(self) -> None:
        """After the trials, since ids that count up or follow the clock drift in time."""
        found = {x.result.name for x in self._judgements if any(y.observed for y in x.damage)}
        if found - self._suspected:
            self._suspected |= found
            await self._run(self._many_seeds(_FOR_A_SUSPICION))

    async def for_unsteady(self, groups: Set[Group]) -> None:
        """What chance showed once in this many trials, it should show in twice as many controls."""
        new = groups - self._unsteady
        self._unsteady |= new
        if any(y[0].damage.may_be_chance for x, y in self._judgements.cases().items() if x in new):
            count = 2 * len(self._judgements) + len(self._session.seeds)
            await self._run(self._many_seeds(min(count, _MOST_FOR_UNSTEADY_DAMAGE)))

    async def for_the_time_limit(self) -> None:
        """It then fits the machine as it is now."""
        await self._run(self._session.seeds[:1], cold=True)

    def _unpaused(self) -> Iterator[TrialResult]:
        changed = [
            first.trial
            for first, *_ in self._judgements.cases().values()
            if first.damage.kind in _MAY_COME_OF_A_PAUSE and first.damage.may_be_chance
        ]
        changed += [each.result for each in self._judgements if _has_undeclared_writes(each)][:1]
        return (each for each in changed if each.kills and each.kills[0] not in self._paused)

    def _many_seeds(self, count: int) -> list[int]:
        return list(itertools.islice(itertools.cycle(self._session.seeds), count))

    async def _run(self, seeds: Sequence[int], cold: bool = False) -> None:
        await self._comparator.add_controls(seeds, cold)
        await self._judge_again(_is_open)


def _may_be_chance(judgement: Judgement) -> bool:
    is_changed = any(damage.may_be_chance for damage in judgement.damage)
    return is_changed or bool(judgement.suspected) or _has_undeclared_writes(judgement)


def _is_open(judgement: Judgement) -> bool:
    """More runs with no kill could change it."""
    return bool(judgement.damage) or _may_be_chance(judgement)


def _has_undeclared_writes(judgement: Judgement) -> bool:
    return any(doubt.code == UNDECLARED_WRITE for doubt in judgement.doubts)
