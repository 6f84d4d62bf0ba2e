"""What holds between the readings of the clock in every run with no kill."""

import functools
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from drillkit.common.clocks import Offset, Reading
from drillkit.judge.baseline.ties import Where
from drillkit.judge.compare.differences import Difference
from drillkit.judge.normalize.steps import parallel_steps, redone_tasks
from drillkit.judge.normalize.view import STATE, Subject, View
from drillkit.records.history import TaskRun
from drillkit.records.points import OUTSIDE

_EARLIER_TRIED = 8
_NOW = Offset(0, 0)


class _Readings(NamedTuple):
    """Those of one run at one place. Effects that look alike share a place."""

    subject: Subject
    all: list[Reading]

    def at(self, tick: float) -> frozenset[int]:
        return frozenset(round(each.moment * 1e6) // round(tick * 1e6) for each in self.all)

    @property
    def first(self) -> float:
        return min(each.moment for each in self.all)

    @property
    def last(self) -> float:
        return max(each.moment for each in self.all)

    def may_lie_in(self, tasks: Sequence[TaskRun]) -> bool:
        if not tasks:
            return False
        start, end = min(x.started for x in tasks), max(x.ended or x.started for x in tasks)
        return any(start <= each.moment + each.tick and each.moment <= end for each in self.all)


class Times:
    def __init__(self, baselines: Sequence[View]) -> None:
        runs = [_readings(view) for view in baselines]
        self._runs = {at: [run[at] for run in runs] for at in runs[0] if all(at in x for x in runs)}
        own = {at: [x for each in found for x in each.all] for at, found in self._runs.items()}
        self._ticks = {at: min(each.tick for each in found) for at, found in own.items()}
        offsets = {
            at: functools.reduce(operator.and_, (each.offset for each in found))
            for at, found in own.items()
        }
        self._offsets = {at: offset for at, offset in offsets.items() if offset.is_possible}
        self._ties = [tie for tick in sorted(set(self._ticks.values())) for tie in self._tied(tick)]
        self._order = list(self._ordered(baselines))

    def broken_by(self, view: View) -> Iterator[tuple[Subject, Difference]]:
        if not self._runs:
            return
        own, redone = _readings(view), redone_tasks(view.history)

        def is_made_anew(at: Where) -> bool:
            """What runs again rightly reads the clock again, as all outside the graph does."""
            is_outside = any(each.task == OUTSIDE for each in own[at].subject.attempts)
            return is_outside or any(own[at].may_lie_in([task]) for task in redone)

        def breach(at: Where, words: str, key: str) -> tuple[Subject, Difference]:
            return own[at].subject, Difference(at[1].place, None, None, claim=words, key=key)

        for at, offset in self._offsets.items():
            if at in own and not all((offset & each.offset).is_possible for each in own[at].all):
                yield breach(at, "lies another distance from the clock than with no kill", "offset")
        for tick, tied in self._ties:
            first, *others = [at for at in tied if at in own] or tied[:1]
            odd = next((at for at in others if own[at].at(tick) != own[first].at(tick)), None)
            # In whole seconds, two readings may be equal only because the run is quick.
            if odd and (tick < 1 or not any(map(is_made_anew, (first, odd)))):
                words = f"is another time than {first[1].place.name}; with no kill, the same"
                yield breach(odd, words, f"equal times {tick}")
        for early, late in self._order:
            is_after = {early, late} <= own.keys() and own[early].last >= own[
                late
            ].first + self._ticks[late]
            if is_after and not is_made_anew(early):
                words = f"is later than {late[1].place.name}; with no kill, earlier"
                yield breach(early, words, "order of times")

    def _tied(self, tick: float) -> Iterator[tuple[float, list[Where]]]:
        groups: defaultdict[object, list[Where]] = defaultdict(list)
        for at, runs in self._runs.items():
            if self._ticks[at] <= tick:
                groups[tuple(each.at(tick) for each in runs)].append(at)
        for group in groups.values():
            if len(group) > 1 and any(self._ticks[at] == tick for at in group):
                yield tick, group

    def _ordered(self, baselines: Sequence[View]) -> Iterator[tuple[Where, Where]]:
        """Each reading with the one before it. The rest follows from that."""
        lives = [view.history.last for view in baselines]
        if not lives[0].tasks:  # It may rightly do all its work again.
            return
        steps = [parallel_steps(life) for life in lives]

        def is_of_the_job(at: Where) -> bool:
            """And not the time at which this process began, which is all that it prints."""
            first = self._runs[at][0]
            is_kept = bool(first.subject.attempts) or first.subject.where == STATE
            is_now = at in self._offsets and (self._offsets[at] & _NOW).is_possible
            return is_now and (is_kept or first.first >= lives[0].tasks[0].started)

        def precedes(early: Where, late: Where) -> bool:
            runs = list(zip(self._runs[early], self._runs[late], steps, strict=True))
            return any(one.last < other.first for one, other, _ in runs) and all(
                one.last <= other.first
                and not any(one.may_lie_in(step) and other.may_lie_in(step) for step in parallel)
                for one, other, parallel in runs
            )

        distinct = {
            tuple(each.at(1e-6) for each in runs): at
            for at, runs in reversed(self._runs.items())
            if is_of_the_job(at)
        }
        in_order = sorted(distinct.values(), key=lambda at: self._runs[at][0].first)
        for index, late in enumerate(in_order):
            before = reversed(in_order[max(0, index - _EARLIER_TRIED) : index])
            if early := next((each for each in before if precedes(each, late)), None):
                yield early, late


def _readings(view: View) -> dict[Where, _Readings]:
    found: dict[Where, _Readings] = {}
    for address, subject, shaped in view.parts():
        for slot, reading in shaped.readings.items():
            found.setdefault((address, slot), _Readings(subject, [])).all.append(reading)
    return found
