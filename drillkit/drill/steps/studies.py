"""The runs that an audit needs. None of them is killed, and none is a baseline."""

import itertools
import time
from collections import Counter

from drillkit.audit import reads, travel
from drillkit.audit.conclusion import Observations, has_fields
from drillkit.common.wording import listing
from drillkit.drill.session import Session
from drillkit.frameworks import framework_named
from drillkit.judge.baseline import health
from drillkit.judge.baseline.expectation import Expectation
from drillkit.records.audit import Gap, RemarkKind
from drillkit.records.events import PhaseStarted, RunFinished
from drillkit.records.history import History, Trial
from drillkit.records.study import Orders, Study

_OF_READS = (RemarkKind.UNREAD_FIELD,)
_OF_TRAVEL = (RemarkKind.REFIRED_EFFECT,)
_MOST_PRUNED_RUNS = 16
_EXTRA_TIME = 3  # Watching slows a run down, and a replay runs much of it twice.


class Studies:
    def __init__(self, session: Session, expectation: Expectation) -> None:
        self._session, self._expectation = session, expectation
        self._scenario = session.project.scenario
        self._numbers = itertools.count(1)
        self._seen = Observations()
        self._pruned_runs = 0

    async def run(self, travels: bool) -> Observations:
        seen = self._seen
        runs = self._expectation.baseline.last.runs
        if not any(framework_named(run.framework).study for run in runs):
            seen.obstacle = "the target ran no LangGraph graph, and no other state can be read"
            return seen
        self._session.listen(PhaseStarted("Audit", 1))
        history = await self._run(Orders(mode="reads"))
        are_reads_true = self._ends_the_same(history)
        if not are_reads_true:
            self._gap(_OF_READS, "the run ended differently while its reads were watched")
            history = await self._run(Orders(mode="state"))
        self._session.listen(RunFinished())
        if failure := health.baseline_failure(history, self._scenario):
            last_line = failure.detail.rpartition("\n")[2]
            seen.obstacle = f"the run failed while its state was recorded ({last_line})"
        elif not (has_fields(history) and (study := history.last.study)):
            seen.obstacle = "the target uses the functional API, whose state is in variables"
        else:
            seen.history = history
            if are_reads_true:
                suspects = reads.suspects(history.last, study, self._scenario.audit)
                await self._confirm(suspects, history)
            if travels:
                await self._travel(history, study)
        return seen

    async def _run(self, orders: Orders) -> History:
        seeds = self._expectation.baseline.trial.hash_seeds
        trial = Trial(name=f"study-{next(self._numbers)}", hash_seeds=seeds, study=orders)
        return await self._session.run(trial, time_factor=_EXTRA_TIME)

    def _gap(self, kinds: tuple[RemarkKind, ...], reason: str) -> None:
        self._seen.gaps.append(Gap(kinds=kinds, reason=reason))

    def _ends_the_same(self, history: History) -> bool:
        if health.baseline_failure(history, self._scenario) or health.is_unanswered(history):
            return False
        return not self._expectation.compare(history).unequal

    async def _confirm(self, suspects: dict[str, reads.Suspect], watched: History) -> None:
        """Halve the suspects until the run does not miss them."""
        if not suspects:
            return
        self._pruned_runs += 1
        if self._pruned_runs > _MOST_PRUNED_RUNS:
            self._gap(_OF_READS, f"no run was left to test the reads of {listing([*suspects])}")
            return
        keep = {field: suspect.keep for field, suspect in suspects.items()}
        pruned = await self._run(Orders(mode="pruned", keep=keep))
        if self._ends_the_same(pruned) and _questions(pruned) == _questions(watched):
            self._seen.confirmed += [each.remark for each in suspects.values()]
        elif middle := len(suspects) // 2:
            for half in ([*suspects][:middle], [*suspects][middle:]):
                await self._confirm({field: suspects[field] for field in half}, watched)
        elif not any(keep.values()):
            self._seen.notes.append(
                f"No read of {listing([*keep])} was seen, but a run that hid it ended differently."
            )

    async def _travel(self, history: History, study: Study) -> None:
        stored, starts = travel.checkpoints(study), travel.starts(history, study)
        if not starts:
            self._gap(_OF_TRAVEL, "the graph stores no checkpoint between its steps")
            return
        if not (history.effects or history.commits):
            self._gap(_OF_TRAVEL, "no effect was seen that could fire again")
            return
        plan = [Orders(mode=mode, before=x) for x in starts for mode in ("replay", "fork")]
        self._session.listen(PhaseStarted("Replays and forks", len(plan)))
        trips = {}

        async def go(index: int) -> None:
            trips[index] = travel.trip(await self._run(plan[index]), self._expectation)
            self._session.listen(RunFinished())

        in_time = (x for x in range(len(plan)) if time.monotonic() < self._session.deadline)
        await self._session.each(in_time, go)
        self._seen.trips = [trips[index] for index in sorted(trips)]
        if len(trips) < len(plan):
            self._gap(_OF_TRAVEL, "the budget ran out before every replay and fork was made")
        elif len(starts) < len(stored):
            self._seen.notes.append(
                f"Replays and forks began at {len(starts)} of {len(stored)} checkpoints."
            )


def _questions(history: History) -> Counter[str]:
    """A script answers the same to a prompt that has lost a part, which a model would miss."""
    return Counter(call.question for call in history.calls)
