"""Checks damage before it is reported: the order of controls, repeats and cold runs."""

import asyncio
from collections import Counter
from collections.abc import Callable

from drillkit.drill import stopping
from drillkit.drill.judging.announcements import Announcements
from drillkit.drill.judging.comparator import Comparator
from drillkit.drill.judging.confirmations import Confirmations, Group
from drillkit.drill.judging.controls import Controls
from drillkit.drill.judging.judgements import Judgements
from drillkit.drill.judging.suspicions import Suspicions
from drillkit.drill.session import Session, unannounced
from drillkit.judge.doubts import passing_hang
from drillkit.judge.explain.findings import Case
from drillkit.judge.judgement import Damage, Judgement
from drillkit.records.events import PhaseStarted, RunFinished
from drillkit.records.history import History
from drillkit.records.results import Kind

CONFIRMING = "Confirming findings cold"


class Review:
    def __init__(self, session: Session, comparator: Comparator, before: "Review | None") -> None:
        """`before` is that of the path before this one."""
        inherited = before._still_confirmed() if before else set()
        self._session, self._options = session, session.options
        self._suspicions = Suspicions()
        self.judgements: Judgements = Judgements(session, comparator, self._suspicions.confirmed)
        self._confirmations: Confirmations = Confirmations(self._run_again, inherited)
        self._controls = Controls(session, comparator, self.judgements, self.judge_again)
        self._announcements = Announcements(session, comparator.expectation_for)
        self._controlling = asyncio.Lock()
        self._reruns: Counter[str] = Counter()
        self._checked: set[str] = set()
        self._checked_early: set[Group] = set()
        self.has_unchecked_damage = False

    @property
    def has_failed(self) -> bool:
        return self.has_unchecked_damage or bool(self._checked)

    @property
    def has_a_sure_finding(self) -> bool:
        """On this path or an earlier one. A flaky finding is none."""
        return bool(self._still_confirmed())

    def is_flaky(self, group: Group) -> bool:
        return self._confirmations.is_flaky(group)

    def note_damage(self, history: History) -> None:
        self.has_unchecked_damage = True
        self._controls.note_answers(history)

    def takes_early(self, damage: Damage) -> bool:
        """Once a group. A hang needs a machine at rest, and a suspicion its controls at the end."""
        if self._options.fail_fast or self._options.is_replay:
            return False  # No other trial goes on meanwhile.
        is_new = damage.group not in self._checked_early | self._confirmations.confirmed
        if is_taken := is_new and damage.kind is not Kind.RESUME_HUNG and not damage.observed:
            self._checked_early.add(damage.group)
        return is_taken

    async def check_early(self, damage: Damage) -> None:
        """Beside the trials. What is not confirmed at the first try is left to `check_damage`."""
        confirmations, group = self._confirmations, damage.group
        with unannounced():
            if damage.may_be_chance:
                async with self._controlling:
                    await self._controls.on_their_seeds()
                    await self._controls.paused()
            if (cases := self.judgements.cases().get(group)) and (due := confirmations.due(cases)):
                await confirmations.run(due[:1])
        is_sure = group in confirmations.confirmed - confirmations.unsteady
        if is_sure and (cases := self.judgements.cases().get(group)):
            self._announcements.tell(cases)

    async def check_damage(self) -> None:
        """A few baselines miss rare variation, and a warm or busy run may mislead."""
        while True:
            await self._controls.on_their_seeds()
            await self._test_suspicions()
            await self._controls.paused()
            await self._controls.for_suspicions()
            if not self._options.is_replay:
                await self._confirm()
            # A trial that controls have cleared of one thing may be suspected of another.
            if not any(map(self._suspicions.untested, self.judgements)):
                break
        self._checked = {each.result.name for each in self.judgements if each.damage}
        self.has_unchecked_damage = False
        standing = self.judgements.cases()
        self._announcements.withdraw_all_but(standing)
        for group, cases in standing.items():
            if group in self._confirmations.confirmed - self._confirmations.inherited:
                self._announcements.tell(cases)

    async def judge_again(self, which: Callable[[Judgement], object]) -> None:
        await self.judgements.judge_again(which)
        self._set_aside_passing_hangs()

    def set_aside_unchecked_damage(self) -> None:
        """For a drill that was stopped before its controls."""
        self.judgements.set_aside(
            lambda trial, x: trial.name not in self._checked and x.group not in self._announcements,
            lambda _: stopping.UNCHECKED_DAMAGE,
        )

    def _still_confirmed(self) -> set[Group]:
        """Controls may clear damage even after a cold run has shown it again."""
        confirmations = self._confirmations
        return confirmations.confirmed & {*self.judgements.groups(), *confirmations.inherited}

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

    async def _confirm(self) -> None:
        confirmations = self._confirmations

        async def confirm(due: list[Case]) -> None:
            await confirmations.run(due)
            self._session.listen(RunFinished())

        if waiting := list(filter(None, map(confirmations.due, self.judgements.cases().values()))):
            if any(due[0].damage.kind is Kind.RESUME_HUNG for due in waiting):
                await self._controls.for_the_time_limit()
            self._session.listen(PhaseStarted(CONFIRMING, len(waiting)))
            await self._session.each(iter(waiting), confirm)
        await self._controls.for_unsteady(confirmations.unsteady)
        self._set_aside_passing_hangs()

    async def _run_again(self, name: str, cold: bool) -> Judgement:
        trial = self._session.folder.load_history(name).trial
        self._reruns[trial.name] += 1
        again = f"{trial.name}-again-{self._reruns[trial.name]}"
        trial = trial.model_copy(update={"name": again, "may_start_from_a_copy": False})
        return await self.judgements.judge(await self._session.run(trial, cold))

    def _set_aside_passing_hangs(self) -> None:
        self.judgements.set_aside(
            lambda _, x: x.kind is Kind.RESUME_HUNG and self.is_flaky(x.group), passing_hang
        )
