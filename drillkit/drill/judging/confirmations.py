"""Runs trials that showed damage again, cold, and knows which groups of damage came back."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Set

from drillkit.judge.explain.findings import Case
from drillkit.judge.judgement import Judgement

_TRIES = 3

Group = tuple[str, ...]
RunAgain = Callable[[str, bool], Awaitable[Judgement]]
"""Takes a trial's name, and whether to run it cold."""


class Confirmations:
    def __init__(self, run_again: RunAgain, inherited: Set[Group]) -> None:
        """`inherited` were confirmed on an earlier path."""
        self._run_again, self.inherited = run_again, inherited
        self.confirmed = set(inherited)
        self.unsteady: set[Group] = set()
        """Those that some repeat did not show."""
        self._tried: defaultdict[Group, Counter[str]] = defaultdict(Counter)

    def is_flaky(self, group: Group) -> bool:
        return group in self._tried and group not in self.confirmed

    def due(self, cases: list[Case]) -> list[Case]:
        """The cold runs that a group is still owed. They go to its surest cases, so one that has
        not come back gets another chance when a later trial brings a surer case."""
        if (group := cases[0].damage.group) in self.confirmed:
            return []
        had, owed = Counter(self._tried.get(group)), []
        for case in itertools.islice(itertools.cycle(cases), _TRIES):
            had[case.trial.name] -= 1
            if had[case.trial.name] < 0:
                owed.append(case)
        return owed

    async def run(self, due: list[Case]) -> None:
        damage = due[0].damage
        for case in due:
            self._tried[damage.group][case.trial.name] += 1
            if await self._shows_again(case, cold=True):
                if damage.may_be_chance and damage.group not in self.unsteady:
                    await self._shows_again(case, cold=False)  # Once more could still be chance.
                self.confirmed.add(damage.group)
                return

    async def _shows_again(self, case: Case, cold: bool) -> bool:
        again = await self._run_again(case.trial.name, cold)
        if any(each.kind is case.damage.kind for each in again.damage):
            return True
        self.unsteady.add(case.damage.group)
        return False
