"""The judgement of each trial so far, which controls and repeats may still change."""

from collections.abc import Callable, Container, Iterator
from dataclasses import replace

from drillkit.drill.judging.comparator import Comparator
from drillkit.drill.judging.confirmations import Group
from drillkit.drill.session import Session
from drillkit.judge.explain.findings import Case, group_by_cause
from drillkit.judge.judgement import Damage, Judgement
from drillkit.records.history import History
from drillkit.records.results import TrialResult
from drillkit.records.swaps import Grade
from drillkit.records.verdicts import Doubt


class Judgements:
    def __init__(self, session: Session, comparator: Comparator, confirmed: Container[str]) -> None:
        """`confirmed` are the suspicions that have been seen to repeat, as they come."""
        self._session, self._comparator, self._confirmed = session, comparator, confirmed
        self._by_name: dict[str, Judgement] = {}

    def __iter__(self) -> Iterator[Judgement]:
        return iter([self._by_name[name] for name in sorted(self._by_name, key=by_number)])

    def __len__(self) -> int:
        return len(self._by_name)

    def has(self, name: str) -> bool:
        return name in self._by_name

    def keep(self, judgement: Judgement) -> None:
        self._by_name[judgement.result.name] = judgement

    def cases(self) -> dict[Group, list[Case]]:
        return {cases[0].damage.group: cases for cases in group_by_cause(self)}

    def groups(self) -> set[Group]:
        return {damage.group for each in self._by_name.values() for damage in each.damage}

    async def judge(self, history: History) -> Judgement:
        return await self._comparator.judge(history, self._confirmed)

    async def judge_again(self, which: Callable[[Judgement], object]) -> None:
        for each in filter(which, self):
            self.keep(await self.judge(self._session.folder.load_history(each.result.name)))

    def set_aside(
        self, which: Callable[[TrialResult, Damage], bool], why: Callable[[TrialResult], Doubt]
    ) -> None:
        """Turns that damage into a doubt."""
        for each in self:
            result = each.result
            if (kept := [x for x in each.damage if not which(result, x)]) != each.damage:
                unknown = {"verdict": "inconclusive", "grade": result.grade and Grade.UNKNOWN}
                doubts = [*each.doubts, why(result)]
                result = result if kept else result.model_copy(update=unknown)
                self.keep(replace(each, result=result, damage=kept, doubts=doubts))


def by_number(name: str) -> tuple[int, str]:
    return len(name), name
