"""The trials of a drill: runs them, judges them, and checks their damage before it is reported."""

import itertools
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from drillkit.engine.baselines import Baselines
from drillkit.engine.session import Session
from drillkit.judge import summary
from drillkit.judge.damage import Judgement, judge
from drillkit.judge.expectation import Expectation
from drillkit.judge.findings import Case, group_by_cause
from drillkit.plan import trials as plan
from drillkit.plan.points import Candidate
from drillkit.records.events import PhaseStarted, RunFinished
from drillkit.records.history import Trial
from drillkit.records.results import Doubt, Kind

_TRIES = {True: 6, False: 3}  # for a point that every baseline reached, and one that only some did
_CONFIRMATIONS = 3
_MOST_EXTRA_CONTROLS = 60

Group = tuple[str, ...]


class _Planned(NamedTuple):
    number: int
    kills: plan.Kills
    always_reached: bool


class Trials:
    def __init__(
        self, session: Session, baselines: Baselines, expectation: Expectation, deadline: float
    ) -> None:
        self._session, self._options = session, session.options
        self._baselines, self._deadline = baselines, deadline
        self._seeds = plan.hash_seeds(session.options.seed)
        self._numbers = itertools.count(1)
        self._judgements: dict[int, Judgement] = {}
        self._twice: list[plan.Kills] = []
        self._pairs: list[plan.Kills] = []
        self._controlled: set[int] = set()
        self._reruns = itertools.count(1)
        self._unsteady: set[Group] = set()
        self._has_failed = False
        self.expectation = expectation
        self.doubts: list[Doubt] = []
        self.left_out: list[str] = []
        self.came_back: dict[Group, bool] = {}
        """For each group of damage, whether a cold run showed it again."""

    @property
    def judgements(self) -> list[Judgement]:
        return [self._judgements[number] for number in sorted(self._judgements)]

    async def run(self, points: Sequence[Candidate]) -> None:
        options = self._options
        if options.only:
            await self._run_all("Replay", [_Planned(1, options.only, True)])
            return
        chosen = plan.choose(points, options.kills, options.seed)
        first = [self._planned((each.point,), each.in_every_baseline) for each in chosen]
        await self._run_all("Kills", [first[n] for n in plan.telling_first(chosen, self._seeds)])
        if options.depth > 1:
            twice = sorted(self._twice, key=lambda kills: kills[0].name)
            pairs = [*twice, *plan.choose_pairs(self._pairs, options.seed)]
            await self._run_all("Kills during recovery", [self._planned(x, False) for x in pairs])

    def _planned(self, kills: plan.Kills, always_reached: bool) -> _Planned:
        return _Planned(next(self._numbers), kills, always_reached)

    async def _run_all(self, title: str, planned: list[_Planned]) -> None:
        waiting = deque(planned)

        def while_wanted() -> Iterator[_Planned]:
            while waiting and not self._should_stop():
                yield waiting.popleft()

        # Under --fail-fast, a failure that the checks clear lets the rest go on.
        while waiting and not self._should_stop():
            self._session.listen(PhaseStarted(title, len(waiting)))
            await self._session.each(while_wanted(), self._try)
            await self._check_damage()
        self.left_out += [" then ".join(point.name for point in x.kills) for x in sorted(waiting)]

    def _should_stop(self) -> bool:
        return (self._options.fail_fast and self._has_failed) or time.monotonic() > self._deadline

    async def _try(self, planned: _Planned) -> None:
        number, kills, always_reached = planned
        trial = Trial(
            name=f"trial-{number}",
            kills=tuple(point.name for point in kills),
            hash_seeds=plan.seeds_for(kills, self._seeds),
        )
        for _ in range(_TRIES[always_reached]):
            history = await self._session.run(trial)
            judgement = self._judgements[number] = judge(history, self.expectation)
            if judgement.result.verdict != "skipped" or history.kills_landed:
                break
        else:
            if always_reached:
                self.doubts.append(summary.never_reached(trial, _TRIES[True]))
        self._has_failed |= bool(judgement.damage)
        # A point that fails by itself shows nothing new with a second kill.
        if len(kills) < self._options.depth and judgement.result.verdict == "pass":
            twice, pair = plan.second_kills(history, self._options.seed)
            self._twice += filter(None, [twice])
            self._pairs += filter(None, [pair])
        self._session.listen(RunFinished(judgement.result))

    async def _check_damage(self) -> None:
        """A few baselines miss rare variation, and a warm or busy run may mislead."""
        suspects = [each for each in self.judgements if any(x.may_be_chance for x in each.damage)]
        seeds = {seed for each in suspects for seed in each.result.hash_seeds} - self._controlled
        if seeds:
            self._controlled |= seeds
            await self._control(sorted(seeds))
        if not self._options.only:
            await self._confirm()
        self._has_failed = any(each.damage for each in self.judgements)

    async def _confirm(self) -> None:
        groups = [
            x for x in group_by_cause(self.judgements) if x[0].damage.group not in self.came_back
        ]
        if not groups:
            return
        if any(cases[0].damage.kind is Kind.RESUME_HUNG for cases in groups):
            # The limit then fits the machine as it is now.
            await self._control(self._seeds[:1], cold=True)
        self._session.listen(PhaseStarted("Confirming findings cold", len(groups)))
        await self._session.each(iter(groups), self._rerun)
        unsteady = [cases for cases in groups if cases[0].damage.group in self._unsteady]
        if any(cases[0].damage.may_be_chance for cases in unsteady):
            # What chance showed once in this many trials, it should show in twice as many controls.
            count = min(2 * len(self._judgements) + len(self._seeds), _MOST_EXTRA_CONTROLS)
            await self._control(list(itertools.islice(itertools.cycle(self._seeds), count)))
        self._set_aside_passing_hangs()

    async def _rerun(self, cases: list[Case]) -> None:
        damage = cases[0].damage
        self.came_back[damage.group] = False
        for case in itertools.islice(itertools.cycle(cases), _CONFIRMATIONS):
            if await self._shows_again(case, cold=True):
                self.came_back[damage.group] = True
                break
        if damage.may_be_chance and damage.group not in self._unsteady:
            await self._shows_again(cases[0], cold=False)  # Once more could still be chance.
        self._session.listen(RunFinished())

    async def _shows_again(self, case: Case, cold: bool) -> bool:
        name = f"{case.trial.name}-again-{next(self._reruns)}"
        trial = Trial(name=name, kills=case.trial.kills, hash_seeds=case.trial.hash_seeds)
        again = judge(await self._session.run(trial, cold), self.expectation)
        if any(each.kind is case.damage.kind for each in again.damage):
            return True
        self._unsteady.add(case.damage.group)
        return False

    async def _control(self, seeds: Sequence[int], cold: bool = False) -> None:
        self.expectation = await self._baselines.add_controls(seeds, cold)
        for number, each in self._judgements.items():
            if each.damage:
                history = self._session.folder.load_history(each.result.name)
                self._judgements[number] = judge(history, self.expectation)
        self._set_aside_passing_hangs()

    def _set_aside_passing_hangs(self) -> None:
        for number, each in self._judgements.items():
            kept = [
                damage
                for damage in each.damage
                if damage.kind is not Kind.RESUME_HUNG or self.came_back.get(damage.group, True)
            ]
            if kept != each.damage:
                result = each.result.model_copy(
                    update={"verdict": "fail" if kept else "inconclusive"}
                )
                doubts = [*each.doubts, summary.passing_hang(each.result)]
                self._judgements[number] = replace(each, result=result, damage=kept, doubts=doubts)
