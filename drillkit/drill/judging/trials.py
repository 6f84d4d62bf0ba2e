"""Runs trials, has them judged, and checks their damage before it is reported."""

import asyncio
import itertools
import time
from collections import Counter, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from drillkit.drill import stopping
from drillkit.drill.judging.announcements import Announcements
from drillkit.drill.judging.confirmations import Confirmations, Group
from drillkit.drill.judging.suspicions import Suspicions
from drillkit.drill.session import Session, side_by_side, unannounced
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.baseline.sampling import redrawn
from drillkit.judge.baseline.undeclared import UNDECLARED_WRITE
from drillkit.judge.doubts import never_reached, passing_hang
from drillkit.judge.explain.findings import Case, group_by_cause
from drillkit.judge.judgement import Damage, Judgement
from drillkit.records.events import PhaseStarted, RunFinished
from drillkit.records.history import History, Trial
from drillkit.records.results import Kind, TrialResult
from drillkit.records.swaps import Grade
from drillkit.records.verdicts import Doubt

_TRIES = {True: 6, False: 3}  # for a point that every baseline reached, and one that only some did
_MOST_EXTRA_CONTROLS = 60
_CONTROLS_FOR_A_SUSPICION = 30
_CONFIRMING = "Confirming findings cold"
_MAY_COME_OF_A_PAUSE = (Kind.CHANGED_EFFECT, Kind.OUTCOME_DIVERGED)

FollowUp = Callable[[History, Judgement], None]


class Planned(NamedTuple):
    trial: Trial
    always_reached: bool = False


class Comparator(Protocol):
    """Holds the runs with no kill that trials are judged against."""

    async def judge(self, history: History, confirmed: Container[str]) -> Judgement:
        """`confirmed` are the suspicions that have been seen to repeat."""

    async def add_controls(self, seeds: Sequence[int], cold: bool) -> None: ...

    async def add_paused_control(self, trial: History) -> None: ...

    def expectation_for(self, history: History) -> Expectation: ...


class Trials:
    def __init__(
        self, session: Session, comparator: Comparator, deadline: float, before: "Trials | None"
    ) -> None:
        """`before` are those of the path before this one."""
        inherited = before._still_confirmed() if before else set()
        self._confirmations: Confirmations = Confirmations(self._run_again, inherited)
        self._announcements = Announcements(session, comparator.expectation_for)
        self._session, self._options = session, session.options
        self.comparator, self.deadline = comparator, deadline
        self._judgements: dict[str, Judgement] = {}
        self._controlled: set[int] = set()
        self._controlled_as_unsteady: set[Group] = set()
        self._controlling = asyncio.Lock()
        self._redrawn: list[object] = []
        self._reruns: Counter[str] = Counter()
        self._checked: set[str] = set()
        self._checked_early: set[Group] = set()
        self._planned: list[Trial] = []
        self._suspicions = Suspicions()
        self._paused: set[str] = set()
        self._outlasted_controls: set[str] = set()
        self._has_unchecked_damage, self._are_all_clean = False, True
        self.has_failed: bool = False
        self.doubts: list[Doubt] = []

    def is_flaky(self, group: Group) -> bool:
        return self._confirmations.is_flaky(group)

    @property
    def has_a_sure_finding(self) -> bool:
        """On this path or an earlier one. A flaky finding is none."""
        return bool(self._still_confirmed())

    @property
    def judgements(self) -> list[Judgement]:
        return [self._judgements[name] for name in sorted(self._judgements, key=_by_number)]

    @property
    def left_out(self) -> list[str]:
        unrun = (trial for trial in self._planned if trial.name not in self._judgements)
        return [trial.title for trial in sorted(unrun, key=lambda each: _by_number(each.name))]

    @property
    def should_stop(self) -> bool:
        if self._options.fail_fast and (self._has_unchecked_damage or self.has_a_sure_finding):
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
            for damage in (await self._try(each, follow_up)).damage:
                if self._can_be_checked_early(damage):
                    self._checked_early.add(damage.group)
                    checks.append(beside.create_task(self._check_early(damage)))

        # Under --fail-fast, damage that the checks clear or do not confirm lets the rest go on.
        while waiting and not self.should_stop:
            self._session.listen(PhaseStarted(title, len(waiting)))
            checks: list[asyncio.Task[None]] = []
            async with side_by_side() as beside:
                await self._session.each(while_wanted(), try_one)
                if under_way := [each for each in checks if not each.done()]:
                    self._session.listen(PhaseStarted(_CONFIRMING, len(under_way)))
                    for check in asyncio.as_completed(under_way):
                        await check
                        self._session.listen(RunFinished())
            await self.check_damage()

    async def judge_again(self, which: Callable[[Judgement], object]) -> None:
        for each in filter(which, self.judgements):
            history = self._session.folder.load_history(each.result.name)
            self._judgements[each.result.name] = await self._judge(history)
        self._set_aside_passing_hangs()

    async def check_damage(self) -> None:
        """A few baselines miss rare variation, and a warm or busy run may mislead."""
        while True:
            await self._control_on_their_seeds()
            await self._test_suspicions()
            await self._pause_controls()
            await self._control_for_suspicions()
            if not self._options.is_replay:
                await self._confirm()
            # A trial that controls have cleared of one thing may be suspected of another.
            if not any(map(self._suspicions.untested, self.judgements)):
                break
        self._checked = {each.result.name for each in self.judgements if each.damage}
        self.has_failed, self._has_unchecked_damage = bool(self._checked), False
        standing = self._cases()
        self._announcements.withdraw_all_but(standing)
        for group, cases in standing.items():
            if group in self._confirmations.confirmed - self._confirmations.inherited:
                self._announcements.tell(cases)

    def set_aside_unchecked_damage(self) -> None:
        """For a drill that was stopped before its controls."""
        for name, each in self._judgements.items():
            kept = [damage for damage in each.damage if damage.group in self._announcements]
            if kept != each.damage and name not in self._checked:
                self._judgements[name] = _with_less(each, kept, stopping.UNCHECKED_DAMAGE)

    def _cases(self) -> dict[Group, list[Case]]:
        return {cases[0].damage.group: cases for cases in group_by_cause(self.judgements)}

    def _still_confirmed(self) -> set[Group]:
        """Controls may clear damage even after a cold run has shown it again."""
        standing = {damage.group for each in self._judgements.values() for damage in each.damage}
        return self._confirmations.confirmed & {*standing, *self._confirmations.inherited}

    def _can_be_checked_early(self, damage: Damage) -> bool:
        """A hang needs a machine at rest, and a suspicion its controls after the last trial."""
        if self._options.fail_fast or self._options.is_replay:
            return False  # No other trial goes on meanwhile.
        is_new = damage.group not in self._checked_early | self._confirmations.confirmed
        return is_new and damage.kind is not Kind.RESUME_HUNG and not damage.observed

    async def _check_early(self, damage: Damage) -> None:
        """Beside the trials. What is not confirmed at the first try is left to `check_damage`."""
        confirmations, group = self._confirmations, damage.group
        with unannounced():
            if damage.may_be_chance:
                async with self._controlling:
                    await self._control_on_their_seeds()
                    await self._pause_controls()
            if (cases := self._cases().get(group)) and (due := confirmations.due(cases)):
                await confirmations.run(due[:1])
        is_sure = group in confirmations.confirmed - confirmations.unsteady
        if is_sure and (cases := self._cases().get(group)):
            self._announcements.tell(cases)

    async def _try(self, planned: Planned, follow_up: FollowUp) -> Judgement:
        trial, always_reached = planned
        for _ in range(_TRIES[always_reached]):
            history, judgement = await self._run_and_judge(trial)
            self._judgements[trial.name] = judgement
            if judgement.result.verdict != "skipped" or history.kills_landed:
                break
        else:
            if always_reached:
                self.doubts.append(never_reached(trial, _TRIES[True]))
        if judgement.damage:
            self.has_failed = self._has_unchecked_damage = True
            if (answers := redrawn(history)) and answers not in self._redrawn:
                self._redrawn.append(answers)
                self._controlled.clear()  # The controls so far had other answers.
        follow_up(history, judgement)
        self._session.listen(RunFinished(judgement.result))
        return judgement

    async def _run_and_judge(self, trial: Trial) -> tuple[History, Judgement]:
        """A copy of a crash state can only pass a trial, and only while every trial is clean."""
        if not self._are_all_clean:
            trial = trial.model_copy(update={"may_start_from_a_copy": False})
        history = await self._session.run(trial)
        judgement = await self._judge(history)
        self._are_all_clean &= judgement.is_clean
        if history.from_a_copy and not judgement.is_clean:
            return await self._run_and_judge(trial)
        return history, judgement

    async def _judge(self, history: History) -> Judgement:
        return await self.comparator.judge(history, self._suspicions.confirmed)

    async def _control_on_their_seeds(self) -> None:
        suspects = [each for each in self.judgements if _may_be_chance(each)]
        seeds = {seed for each in suspects for seed in each.result.hash_seeds} - self._controlled
        if seeds:
            self._controlled |= seeds
            await self._control(sorted(seeds))

    async def _test_suspicions(self) -> None:
        async def test(each: Judgement) -> None:
            await self._suspicions.test(each, lambda: self._run_again(each.result.name, cold=False))
            self._session.listen(RunFinished())

        if waiting := list(filter(self._suspicions.untested, self.judgements)):
            self._session.listen(PhaseStarted("Repeating what may be chance", len(waiting)))
            await self._session.each(iter(waiting), test)
            confirmed = self._suspicions.confirmed
            await self.judge_again(
                lambda each: any(x.observed in confirmed for x in each.suspected)
            )

    async def _control_for_suspicions(self) -> None:
        """After the trials, since ids that count up or follow the clock drift in time."""
        found = {x.result.name for x in self.judgements if any(y.observed for y in x.damage)}
        if found - self._outlasted_controls:
            self._outlasted_controls |= found
            await self._control(self._many_seeds(_CONTROLS_FOR_A_SUSPICION))

    async def _pause_controls(self) -> None:
        """For each changed value, until a pause at its first point has not explained it."""
        while trial := next(self._unpaused(), None):
            self._paused.add(trial.kills[0])
            await self.comparator.add_paused_control(self._session.folder.load_history(trial.name))
            await self.judge_again(_is_open)

    def _unpaused(self) -> Iterator[TrialResult]:
        changed = [
            first.trial
            for first, *_ in group_by_cause(self.judgements)
            if first.damage.kind in _MAY_COME_OF_A_PAUSE and first.damage.may_be_chance
        ]
        changed += [each.result for each in self.judgements if _has_undeclared_writes(each)][:1]
        return (each for each in changed if each.kills and each.kills[0] not in self._paused)

    def _many_seeds(self, count: int) -> list[int]:
        return list(itertools.islice(itertools.cycle(self._session.seeds), count))

    async def _confirm(self) -> None:
        confirmations, seeds = self._confirmations, self._session.seeds

        async def confirm(due: list[Case]) -> None:
            await confirmations.run(due)
            self._session.listen(RunFinished())

        if waiting := list(filter(None, map(confirmations.due, self._cases().values()))):
            if any(due[0].damage.kind is Kind.RESUME_HUNG for due in waiting):
                # The limit then fits the machine as it is now.
                await self._control(seeds[:1], cold=True)
            self._session.listen(PhaseStarted(_CONFIRMING, len(waiting)))
            await self._session.each(iter(waiting), confirm)
        unsteady = confirmations.unsteady - self._controlled_as_unsteady
        self._controlled_as_unsteady |= unsteady
        if any(y[0].damage.may_be_chance for x, y in self._cases().items() if x in unsteady):
            # What chance showed once in this many trials, it should show in twice as many controls.
            count = min(2 * len(self._judgements) + len(seeds), _MOST_EXTRA_CONTROLS)
            await self._control(self._many_seeds(count))
        self._set_aside_passing_hangs()

    async def _run_again(self, name: str, cold: bool) -> Judgement:
        trial = self._session.folder.load_history(name).trial
        self._reruns[trial.name] += 1
        again = f"{trial.name}-again-{self._reruns[trial.name]}"
        trial = trial.model_copy(update={"name": again, "may_start_from_a_copy": False})
        return await self._judge(await self._session.run(trial, cold))

    async def _control(self, seeds: Sequence[int], cold: bool = False) -> None:
        await self.comparator.add_controls(seeds, cold)
        await self.judge_again(_is_open)

    def _set_aside_passing_hangs(self) -> None:
        for name, each in self._judgements.items():
            kept = [
                damage
                for damage in each.damage
                if damage.kind is not Kind.RESUME_HUNG or not self.is_flaky(damage.group)
            ]
            if kept != each.damage:
                self._judgements[name] = _with_less(each, kept, passing_hang(each.result))


def _with_less(judgement: Judgement, damage: list[Damage], doubt: Doubt) -> Judgement:
    unknown = {"verdict": "inconclusive", "grade": judgement.result.grade and Grade.UNKNOWN}
    result = judgement.result if damage else judgement.result.model_copy(update=unknown)
    return replace(judgement, result=result, damage=damage, doubts=[*judgement.doubts, doubt])


def _may_be_chance(judgement: Judgement) -> bool:
    is_changed = any(damage.may_be_chance for damage in judgement.damage)
    return is_changed or bool(judgement.suspected) or _has_undeclared_writes(judgement)


def _is_open(judgement: Judgement) -> bool:
    """More runs with no kill could change it."""
    return bool(judgement.damage) or _may_be_chance(judgement)


def _has_undeclared_writes(judgement: Judgement) -> bool:
    return any(doubt.code == UNDECLARED_WRITE for doubt in judgement.doubts)


def _by_number(name: str) -> tuple[int, str]:
    return len(name), name
